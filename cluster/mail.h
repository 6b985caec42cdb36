/* The SMTP relay through which the head sends mail. */
#pragma once

#include "cluster/embedded_file.h"
#include "cluster/origins.h"

#define COD_EMAIL_PATTERN "[A-Za-z0-9_][A-Za-z0-9._%+'=-]*@[A-Za-z0-9][A-Za-z0-9.-]*"
#define COD_EMAIL_MAX 254
#define COD_EMAIL_OPTION                                                                                               \
	.pattern = COD_EMAIL_PATTERN, .max = COD_EMAIL_MAX, .rule = "an address such as ada@example.org"

enum cod_mail_tls {
	COD_MAIL_TLS_AUTO, /* implicit on port 465, and STARTTLS on any other */
	COD_MAIL_STARTTLS,
	COD_MAIL_IMPLICIT_TLS,
	COD_MAIL_NO_TLS,
};

struct cod_mail {
	char *relay, *from;
	char *user, *password;
	enum cod_mail_tls tls;
	struct cod_embedded_file *ca_file;
	bool allows_password_in_clear;
	struct cod_origins origins;
};

COD_DEFINE_CLEAR(cod_mail)

extern const struct cod_option cod_mail_options[];

struct cod_spec;

bool cod_mail_check(const struct cod_spec *spec, struct cod_error *err);
