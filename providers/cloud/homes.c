#include "providers/cloud/homes.h"

#include "cluster/spec.h"
#include "common/clock.h"
#include "providers/cloud/cloud.h"

#define DEFAULT_SIZE_GB 100
#define REMOVE_TIMEOUT_MS (15 * COD_MINUTE)
#define CLEAN_LOOKS 3 /* a cloud's lists lag behind what it has done */

json_t *cod_home_tags(const struct cod_account *account)
{
	json_t *tags = cod_account_tags(account, NULL);
	json_object_del(tags, COD_TAG_ID);
	json_object_del(tags, COD_TAG_CLUSTER);
	cod_json_set_text(tags, COD_TAG_HOME, account->name);
	cod_json_set_text(tags, COD_TAG_OWNER, account->id);
	return tags;
}

bool cod_home_is_wanted(const struct cod_account *account)
{
	return json_object_get(account->settings, "home-size");
}

static bool find_by(struct cod_account *account, const char *key, const char *value, json_t **ret,
                    struct cod_error *err)
{
	json_auto_t *homes = json_array();
	if (!account->driver->list_homes(account, homes, err))
		return false;
	*ret = json_incref(cod_json_find(homes, key, value));
	return true;
}

bool cod_home_find(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err)
{
	(void)group;
	json_auto_t *home = NULL;
	if (!find_by(account, "owner", account->id, &home, err))
		return false;
	*ret_found = json_object_set(account->facts, "home", home) == 0;
	return true;
}

bool cod_home_create(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	const char *kept_id = cod_account_setting(account, "home-id");
	json_auto_t *home = NULL;
	if (kept_id && !find_by(account, "id", kept_id, &home, err))
		return false;
	if (kept_id && !home)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "the volume %s, which was to be this cluster's home, is gone", kept_id);
	return (kept_id ? account->driver->claim_home(account, home, err)
	                : account->driver->create_home(account, &home, err)) &&
	       json_object_set(account->facts, "home", home) == 0;
}

/* Those whose cluster is no more. */
static bool list_kept(struct cod_account *account, json_t *kept, struct cod_error *err)
{
	json_auto_t *homes = json_array(), *clusters = json_array();
	if (!account->driver->list_homes(account, homes, err) ||
	    (json_array_size(homes) > 0 && !account->driver->find_clusters(account, clusters, err)))
		return false;
	cod_json_each (home, homes)
		if (!cod_json_find(clusters, "id", cod_json_text(home, "owner")))
			json_array_append(kept, home);
	return true;
}

/* A volume can be attached only in its own zone, or where it has none, in its region. */
static bool follow(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	const char *name = cod_json_text(home, "name"), *region = cod_json_text(home, "region");
	if (!*cod_json_text(home, "zone"))
		return !*region || cod_equal(region, cod_account_setting(account, "region")) ||
		       cod_fail_usage(err, "the home of %s is in another region; give --region %s", name, region);
	for (const char *const *key = COD_ARGV("zone", "region"); *key; key++) {
		json_t *own = json_object_get(home, *key), *given = json_object_get(cod_access_options(), *key);
		if (own && given && !json_equal(own, given))
			return cod_fail_usage(err, "the home of %s is in %s %s; leave out --%s, or give --%s %s", name,
			                      *key, json_string_value(own), *key, *key, json_string_value(own));
		json_object_set(account->settings, *key, own);
	}
	return true;
}

bool cod_home_plan(struct cod_account *account, json_t *spec, bool can_ask, struct cod_error *err)
{
	const char *from = cod_account_setting(account, "home-from");
	json_auto_t *kept = json_array();
	json_t *home = NULL;
	if (from && can_ask &&
	    !(list_kept(account, kept, err) && cod_home_choose(kept, from, &home, err) && follow(account, home, err)))
		return false;
	int64_t asked = cod_json_integer(spec, "home-size");
	if (home && asked && asked != cod_json_integer(home, "size_gb"))
		return cod_fail_usage(err, "the home of %s has %lld GB; leave out home-size", from,
		                      (long long)cod_json_integer(home, "size_gb"));
	json_object_set(spec, "home-owner", json_object_get(home, "owner"));
	json_object_set(spec, "home-id", json_object_get(home, "id"));
	if (!cod_json_find(json_object_get(spec, "mounts"), "path", "/home") || from || asked)
		cod_json_set_integer(spec, "home-size", cod_json_integer(home, "size_gb") ?: asked ?: DEFAULT_SIZE_GB);
	json_object_set(account->settings, "home-size", json_object_get(spec, "home-size"));
	return true;
}

struct removal {
	const char *key, *value;
	int clean_looks;
};

static bool try_removal(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct removal *removal = context;
	json_auto_t *home = NULL;
	if (!find_by(account, removal->key, removal->value, &home, err))
		return false;
	removal->clean_looks = home ? 0 : removal->clean_looks + 1;
	*ret_done = removal->clean_looks >= CLEAN_LOOKS;
	return !home || account->driver->delete_home(account, home, err) || err->kind == COD_ERROR_BUSY ||
	       err->kind == COD_ERROR_NOT_FOUND;
}

static bool remove_by(struct cod_account *account, const char *key, const char *value, struct cod_error *err)
{
	return cod_api_await(account, "the removal of the volume for /home", REMOVE_TIMEOUT_MS, try_removal,
	                     &(struct removal){ key, value, 0 }, err);
}

bool cod_home_remove(struct cod_account *account, struct cod_error *err)
{
	return remove_by(account, "owner", account->id, err);
}

static bool list(const struct cod_provider *provider, const json_t *spec, json_t *kept, struct cod_error *err)
{
	cod_autoaccount struct cod_account *account = NULL;
	return cod_account_open(provider, spec, &account, err) && list_kept(account, kept, err);
}

static bool delete_kept(const struct cod_provider *provider, const json_t *spec, const json_t *home,
                        struct cod_error *err)
{
	cod_autoaccount struct cod_account *account = NULL;
	json_auto_t *now = NULL;
	if (!cod_account_open(provider, spec, &account, err) ||
	    !find_by(account, "id", cod_json_text(home, "id"), &now, err))
		return false;
	/* A launch that takes a home over becomes its owner, at any moment. */
	if (now && !cod_equal(cod_json_text(now, "owner"), cod_json_text(home, "owner")))
		return cod_fail(err, COD_ERROR_BUSY, "cluster %s has taken that home over, so it is not erased",
		                cod_json_text(now, "name"));
	return remove_by(account, "owner", cod_json_text(home, "owner"), err);
}

static bool can_keep(const struct cod_cluster *cluster, bool *ret, struct cod_error *err)
{
	struct cod_account *account;
	if (cluster->folder) {
		*ret = json_object_get(cluster->spec, "home-size");
		return true;
	}
	return cod_account_of(cluster, &account, err) && cod_home_find(account, NULL, ret, err);
}

const struct cod_home_operations cod_cloud_homes = { .list = list, .remove = delete_kept, .can_keep = can_keep };
