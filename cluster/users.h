/* The users of a spec: its array "users". */
#pragma once

#include "cluster/options.h"
#include "common/json.h"

#define COD_USERS_MAX 5000
#define COD_FIRST_UID 2001

/* The keys of a user, besides "name". It ends with a row that has no name. */
extern const struct cod_option cod_user_options[];

bool cod_user_check_name(const char *name, struct cod_error *err);
/* Keeps the uid of @user, who is being removed, from going to anyone else. */
void cod_site_retire_user(json_t *spec, const json_t *user);
/* Checks the users of @spec, and gives each that has no uid the next free one. */
bool cod_users_complete(json_t *spec, struct cod_error *err);
