/* What slurmdbd's database holds of accounts and users, and the calls of sacctmgr that read and change it. */
#pragma once

#include "cluster/users.h"
#include "common/error.h"
#include "common/map.h"

/* A user in an account, perhaps for one partition only. With no user, it is the account itself. */
struct cod_association {
	const char *account, *user;
	const char *parent;   /* the account that it is in */
	const char *settings; /* its own limits and so on, in the format of `sacctmgr dump`: ":Key=Value"... */
	const struct cod_association *next; /* the user's next one with this account, for another partition; or NULL */
};

struct cod_associations {
	char *text; /* the rest points into it */
	struct cod_association *items;
	size_t count;
	struct cod_map index;
};

bool cod_sacctmgr(const char *const *words, struct cod_error *err);
bool cod_associations_read(const char *cluster, struct cod_associations *ret, struct cod_error *err);
void cod_associations_free(struct cod_associations *associations);
/* A NULL @account is any, and a NULL @user is the account itself. */
bool cod_associations_have(const struct cod_associations *associations, const char *account, const char *user);
/* The same for the first such association, or NULL. */
const struct cod_association *cod_associations_find(const struct cod_associations *associations, const char *account,
                                                    const char *user);
/* Whether one of the associations of @user with @account has @setting, as it is dumped. */
bool cod_associations_have_setting(const struct cod_associations *associations, const char *account, const char *user,
                                   const char *setting);
/* Adds or changes what @lines name, and nothing else. One call does it, where one for each user would take minutes. */
bool cod_associations_load(const char *cluster, const char *lines, struct cod_error *err);

/* Whether slurmctld has found no uid for one of @users. It looks again only once an hour, or when it starts. */
bool cod_associations_lack_uid(const struct cod_users *users, bool *ret, struct cod_error *err);
