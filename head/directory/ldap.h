/*
 * Searches of the directory that go past sssd. sssd answers from its cache when the directory does not, and tells
 * nobody why, so only these can tell an outage from a departure, or name a wrong password.
 */
#pragma once

#include "cluster/directory.h"

struct cod_ldap;

/* Binds to the first of @directory's servers that will have it, and reads the base. It borrows @directory. */
bool cod_ldap_open(const struct cod_directory *directory, struct cod_ldap **ret, struct cod_error *err);
void cod_ldap_free(struct cod_ldap *ldap);
COD_DEFINE_CLEANUP(struct cod_ldap *, cod_ldap_free)

/* These add a pair for each of @names that exists: the name in lower case, and the gid or the e-mail address, or "". */
bool cod_ldap_find_groups(struct cod_ldap *ldap, const struct cod_strings *names, struct cod_pairs *ret,
                          struct cod_error *err);
bool cod_ldap_find_users(struct cod_ldap *ldap, const struct cod_strings *names, struct cod_pairs *ret,
                         struct cod_error *err);

/* Adds such pairs from the entries in @text, as libcurl writes them. */
void cod_ldap_read_entries(const char *text, const char *name_attribute, const char *value_attribute,
                           struct cod_pairs *ret);
