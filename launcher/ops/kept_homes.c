#include "launcher/ops/kept_homes.h"

#include "cluster/folders.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/progress.h"

#define PLACES "kept-homes" /* a file for each, named by its cluster's id */

COD_DEFINE_CLEAR(cod_home_place)

static const struct cod_field place_fields[] = {
	COD_FIELD(struct cod_home_place, provider, "provider", .required = true),
	COD_INLINE(struct cod_home_place, location, &cod_location_schema),
	{ 0 },
};

const struct cod_schema cod_home_place_schema = {
	.size = sizeof(struct cod_home_place),
	.fields = place_fields,
	.version = 1,
	.what = "the note of a kept home",
};

void cod_kept_homes_clear(struct cod_kept_homes *kept)
{
	cod_homes_clear(&kept->homes);
	cod_schema_clear_list(&cod_home_place_schema, &kept->places);
}

const struct cod_home_place *cod_kept_homes_place_of(const struct cod_kept_homes *kept, const struct cod_home *home)
{
	return &kept->places.items[home - kept->homes.items];
}

bool cod_kept_homes_note(const struct cod_remote *remote, struct cod_error *err)
{
	/* Those on this host are always looked for. */
	if (!remote->provider->can.is_remote)
		return true;

	cod_auto(cod_home_place, place);
	place.provider = cod_copy(remote->provider->name);
	cod_location_update(&place.location, &remote->cluster->access.location);
	cod_location_update(&place.location, &remote->cluster->spec->location);

	cod_autofree char *folder = cod_state_path(PLACES);
	if (!cod_folder_make(folder, 0700, err))
		return false;

	cod_autofree char *path = cod_format("%s/%s", folder, remote->cluster->token.id);
	return cod_schema_store(&cod_home_place_schema, &place, path, 0600, err);
}

void cod_kept_homes_forget(const char *owner)
{
	cod_autofree char *folder = cod_state_path(PLACES);
	if (owner && cod_matches(owner, "[0-9a-f]{12}")) {
		cod_autofree char *path = cod_format("%s/%s", folder, owner);
		unlink(path);
	}
	rmdir(folder);
}

static bool list_at(const struct cod_home_place *place, const struct cod_access *given, struct cod_kept_homes *kept,
                    struct cod_error *err)
{
	const struct cod_provider *provider;
	if (!cod_provider_find(place->provider, &provider, err))
		return false;

	cod_auto(cod_access, access);
	cod_access_at(&place->location, given, &access);
	cod_cleanup(cod_homes_clear) struct cod_homes found = { 0 };
	if (!provider->homes->list(provider, &access, &found, err))
		return false;

	cod_each (home, found) {
		if (cod_homes_find(&kept->homes, home->id))
			continue;
		cod_homes_add(&kept->homes, home);
		cod_schema_copy(&cod_home_place_schema, place, cod_list_add(&kept->places));
	}
	return true;
}

static bool list_on(const char *provider, const struct cod_access *access, struct cod_kept_homes *kept,
                    struct cod_error *err)
{
	cod_auto(cod_home_place, place);
	place.provider = cod_copy(provider);
	return list_at(&place, access, kept, err);
}

static bool list_noted(const char *path, const char *only, const struct cod_access *access, struct cod_kept_homes *kept,
                       struct cod_error *err)
{
	cod_auto(cod_home_place, place);
	if (!cod_schema_load(&cod_home_place_schema, path, &place, err))
		return false;
	if (only && !cod_equal(only, place.provider))
		return true;

	return list_at(&place, access, kept, err);
}

bool cod_kept_homes_list(const char *only, const struct cod_access *access, struct cod_kept_homes *kept,
                         struct cod_error *err)
{
	cod_autofree char *folder = cod_state_path(PLACES);
	cod_autostrings struct cod_strings owners = { 0 };
	cod_folder_list(folder, &owners);
	cod_each (owner, owners) {
		cod_autofree char *path = cod_format("%s/%s", folder, *owner);
		if (!list_noted(path, only, access, kept, err))
			cod_note("Warning: cannot look for the home that was kept from cluster %s: %s", *owner,
			         err->message);
	}

	if (!cod_check_interrupt(err))
		return false;
	if (only)
		return list_on(only, access, kept, err);

	for (const struct cod_provider *const *provider = cod_providers; *provider; provider++)
		if (!(*provider)->can.is_remote && !list_on((*provider)->name, access, kept, err))
			return false;
	return true;
}

bool cod_kept_homes_erase(const struct cod_kept_homes *kept, const struct cod_home *home,
                          const struct cod_access *access, struct cod_error *err)
{
	const struct cod_home_place *place = cod_kept_homes_place_of(kept, home);
	const struct cod_provider *provider;
	if (!cod_provider_find(place->provider, &provider, err))
		return false;

	cod_auto(cod_access, there);
	cod_access_at(&place->location, access, &there);
	if (!provider->homes->remove(provider, &there, home, err))
		return false;

	cod_kept_homes_forget(home->owner);
	return true;
}
