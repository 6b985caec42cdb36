/* A site's LDAP directory, whose users can use the cluster. */
#pragma once

#include "cluster/origins.h"

#define COD_DIRECTORY_GROUP_OPTION                                                                                     \
	.pattern = "[^[:cntrl:],]+", .max = 255, .rule = "the name of a group in the directory"

struct cod_directory {
	struct cod_strings uris;
	char *base;
	char *bind_dn, *bind_password;
	struct cod_origins origins;
};

COD_DEFINE_CLEAR(cod_directory)

extern const struct cod_option cod_directory_options[];

struct cod_spec;

bool cod_directory_check(const struct cod_spec *spec, struct cod_error *err);
