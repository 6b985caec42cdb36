/*
 * A cluster's home volume. It has neither the cluster's id tag nor its name tag, so no step of the cluster removes it,
 * and one that is kept does not make the name seem in use.
 */
#pragma once

#include "providers/cloud/driver.h"

#define COD_TAG_HOME "cod-home"        /* the name of the cluster that has it, or last had it */
#define COD_TAG_OWNER "cod-home-owner" /* that cluster's id */

/* Those two tags for the account's cluster, and the user's. */
json_t *cod_home_tags(const struct cod_account *account);

/*
 * The step that makes the volume, or takes over a kept one, and sets the fact "home" to it as list_homes() gives it.
 * A driver puts it before the head's step, once the zone is known. A cluster from before there were volumes has none.
 */
#define COD_HOME_STEP                                                                                                  \
	{                                                                                                              \
		.what = "a volume for /home and /apps", .wanted = cod_home_is_wanted, .find = cod_home_find,           \
		.create = cod_home_create                                                                              \
	}
bool cod_home_is_wanted(const struct cod_account *account);
bool cod_home_find(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_home_create(struct cod_account *account, const json_t *group, struct cod_error *err);

/* Settles @spec's home-size, or for home-from finds that volume, whose zone becomes the cluster's. */
bool cod_home_plan(struct cod_account *account, json_t *spec, bool can_ask, struct cod_error *err);
/* Removes the volume of the account's cluster, if it has one. */
bool cod_home_remove(struct cod_account *account, struct cod_error *err);
