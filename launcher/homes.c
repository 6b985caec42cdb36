#include "launcher/homes.h"

#include "cluster/folders.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/progress.h"

#define PLACES "kept-homes" /* a file for each, named by its cluster's id */
#define PLACE_VERSION 1

bool cod_homes_note(const struct cod_remote *remote, struct cod_error *err)
{
	/* Those on this host are always looked for. */
	if (!remote->provider->service)
		return true;
	json_auto_t *place = json_pack("{s:i, s:s}", "version", PLACE_VERSION, "provider", remote->provider->name);
	cod_autofree char *folder = cod_state_path(PLACES),
			  *path = cod_format("%s/%s", folder, remote->cluster->token.id);
	cod_spec_keep_location(place, cod_access_options());
	cod_spec_keep_location(place, remote->cluster->spec);
	return cod_folder_make(folder, 0700, err) && cod_json_store(path, place, 0600, err);
}

static bool list_at(json_t *place, json_t *kept, struct cod_error *err)
{
	const struct cod_provider *provider;
	json_auto_t *found = json_array();
	if (!cod_provider_find(cod_json_text(place, "provider"), &provider, err) ||
	    (provider->homes && !provider->homes->list(provider, place, found, err)))
		return false;
	cod_json_each (home, found) {
		json_object_update_new(home, json_pack("{s:s, s:O}", "provider", provider->name, "place", place));
		if (!cod_json_find(kept, "id", cod_json_text(home, "id")))
			json_array_append(kept, home);
	}
	return true;
}

bool cod_homes_list(const char *only, json_t *kept, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings owners = { 0 };
	cod_autofree char *folder = cod_state_path(PLACES);
	cod_folder_list(folder, &owners);
	for (size_t i = 0; i < owners.count; i++) {
		cod_autofree char *path = cod_format("%s/%s", folder, owners.items[i]);
		json_auto_t *place = NULL;
		if (!cod_json_load(path, PLACE_VERSION, &place, err) ||
		    ((!only || cod_equal(only, cod_json_text(place, "provider"))) && !list_at(place, kept, err)))
			cod_note("Warning: cannot look for the home that was kept from cluster %s: %s", owners.items[i],
			         err->message);
	}
	for (const struct cod_provider *const *provider = cod_providers; !only && *provider; provider++) {
		json_auto_t *here = json_pack("{s:s}", "provider", (*provider)->name);
		if (!(*provider)->service && !list_at(here, kept, err))
			return false;
	}
	json_auto_t *asked = only ? json_pack("{s:s}", "provider", only) : NULL;
	return cod_check_interrupt(err) && (!only || list_at(asked, kept, err));
}

void cod_homes_forget(const char *owner)
{
	cod_autofree char *folder = cod_state_path(PLACES), *path = cod_format("%s/%s", folder, owner);
	if (cod_matches(owner, "[0-9a-f]{12}"))
		unlink(path);
	rmdir(folder);
}

bool cod_homes_remove(const json_t *home, struct cod_error *err)
{
	const struct cod_provider *provider;
	if (!cod_provider_find(cod_json_text(home, "provider"), &provider, err) ||
	    !provider->homes->remove(provider, json_object_get(home, "place"), home, err))
		return false;
	cod_homes_forget(cod_json_text(home, "owner"));
	return true;
}

bool cod_homes_mark_borrowed(const struct cod_remote *remote, bool is_borrowed, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!json_object_get(cluster->spec, "home-from"))
		return true;
	if (is_borrowed)
		json_object_set_new(cluster->record, COD_BORROWS_HOME, json_true());
	else
		json_object_del(cluster->record, COD_BORROWS_HOME);
	return cod_cluster_save(cluster, err);
}

bool cod_homes_is_borrowed(const struct cod_cluster *cluster)
{
	bool has_failed = cod_equal(cod_json_text(cluster->record, "state"), "failed");
	return cod_json_flag(cluster->record, COD_BORROWS_HOME) ||
	       (has_failed && json_object_get(cluster->spec, "home-from"));
}
