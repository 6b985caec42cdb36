/* The SMTP relay through which the head sends mail. */
#pragma once

#include "cluster/origins.h"

#define COD_EMAIL_OPTION                                                                                               \
	.pattern = "[A-Za-z0-9_][A-Za-z0-9._%+'=-]*@[A-Za-z0-9][A-Za-z0-9.-]*", .max = 254,                            \
	.rule = "an address such as ada@example.org"

struct cod_mail {
	char *relay, *from;
	char *user, *password;
	struct cod_origins origins;
};

COD_DEFINE_CLEAR(cod_mail)

extern const struct cod_option cod_mail_options[];

struct cod_spec;

bool cod_mail_check(const struct cod_spec *spec, struct cod_error *err);
