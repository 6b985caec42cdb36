/* The directory's users and groups as this machine's name service gives them, within a deadline. */
#pragma once

#include "common/error.h"
#include "common/map.h"

struct cod_posix_account {
	char *name;
	int64_t uid, gid;           /* a group has no uid */
	struct cod_strings members; /* of a group */
};

struct cod_posix_accounts {
	struct cod_posix_account *items;
	size_t count;
};

/* These add those of @names that are found. With @only_sssd, the machine's own files are passed over. */
bool cod_posix_find_users(const struct cod_strings *names, bool only_sssd, struct cod_posix_accounts *ret,
                          struct cod_error *err);
bool cod_posix_find_groups(const struct cod_strings *names, bool only_sssd, struct cod_posix_accounts *ret,
                           struct cod_error *err);
void cod_posix_accounts_free(struct cod_posix_accounts *accounts);
