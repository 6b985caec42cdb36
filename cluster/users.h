/* The users of a cluster. */
#pragma once

#include "cluster/origins.h"

#define COD_USERS_MAX 5000
#define COD_LOWEST_UID 1001
#define COD_FIRST_UID 2001 /* of those that cod picks */
#define COD_LAST_UID 59999
/* How many of its own users and groups a node reports. */
#define COD_NODE_ACCOUNTS_MAX 64

struct cod_user {
	char *name;
	struct cod_strings ssh_keys;
	int64_t uid; /* 0 until the head has chosen one, since only it can tell which are free */
	bool is_admin;
	bool is_locked; /* by an admin; cod_user_is_locked() also heeds the date */
	char *full_name, *email;
	char *expires; /* the last day on which they can use the cluster, as YYYY-MM-DD in UTC */
	struct cod_strings projects;
	int64_t disk_quota_gb;
	struct cod_strings accounts; /* Slurm's, of which the first is their default; empty for COD_DEFAULT_ACCOUNT */
	struct cod_optional shares, max_jobs, max_submit, max_cpus, max_gpus;
	struct cod_origins origins;
};

struct cod_users {
	struct cod_user *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_user)

/* The settings of a user, besides the name. */
extern const struct cod_option cod_user_options[];

/* The one with this key, which has to be among them. */
const struct cod_option *cod_user_option(const char *key);
bool cod_user_check_name(const char *name, struct cod_error *err);
/* Whether their last day has passed. */
bool cod_user_has_expired(const struct cod_user *user);
/* Whether they are shut out now, by an admin or by the date. */
bool cod_user_is_locked(const struct cod_user *user);
/* An admin who is locked has no admin's powers. */
bool cod_user_acts_as_admin(const struct cod_user *user);
/* The account of their jobs that name none. */
const char *cod_user_default_account(const struct cod_user *user);
bool cod_user_is_in_account(const struct cod_user *user, const char *account);
/* NULL if there is none. To look up many, use common/map.h. */
struct cod_user *cod_users_find(const struct cod_users *users, const char *name);
/* Adds a copy of @user. */
struct cod_user *cod_users_add(struct cod_users *users, const struct cod_user *user);
void cod_users_clear(struct cod_users *users);
/* Checks the users against each other, and against the uids of @former users, which are never given again. */
bool cod_users_check(const struct cod_users *users, const struct cod_named_numbers *former, bool has_accounting,
                     struct cod_error *err);
/* Whether @asked has the users of @kept, who may have gained uids since. */
bool cod_users_agree(const struct cod_users *asked, const struct cod_users *kept);
