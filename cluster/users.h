/* The users of a spec: its array "users". */
#pragma once

#include "cluster/options.h"
#include "common/json.h"

#define COD_USERS_MAX 5000
#define COD_LOWEST_UID 1001
#define COD_FIRST_UID 2001 /* of those that cod picks */
#define COD_LAST_UID 59999
/* How many of its own users and groups a node reports. */
#define COD_NODE_ACCOUNTS_MAX 64

/* In a spec: the uids of the users who have been removed, by name. */
#define COD_FORMER_USERS "former-users"
/* In the launcher's spec only: the users as the last cluster file had them, by name. */
#define COD_FILE_USERS "file-users"
/* In a spec on its way to the head: {name, keys}, the user and the settings that `cod user add` was just given. */
#define COD_RESTATED_USER "restated-user"

/* The keys of a user, besides "name". It ends with a row that has no name. */
extern const struct cod_option cod_user_options[];

bool cod_user_check_name(const char *name, struct cod_error *err);
/* Takes @user over. */
void cod_users_append(json_t *spec, json_t *user);
/* Notes that the user @name has been removed. @uid is NULL if it is not known. */
void cod_users_retire(json_t *spec, const char *name, json_t *uid);
/* Checks the users of @spec. One who has no uid is left so, since only the head can tell which are free. */
bool cod_users_complete(json_t *spec, struct cod_error *err);
/* Whether the array @asked has the users of @kept, who may have gained uids since. */
bool cod_users_agree(const json_t *asked, const json_t *kept);
