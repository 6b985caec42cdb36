#include "providers/local/homes.h"

#include "cluster/folders.h"
#include "cluster/protocol.h"
#include "common/file.h"
#include "common/userns.h"
#include "providers/local/sandbox.h"

#define HOMES "homes"
#define KEPT HOMES "/local"
#define LABEL "kept-from" /* holds the cluster's name */
#define OWNER "[0-9a-f]{12}"
#define ERASING "-erasing" /* under this name it is still listed, to be erased again, but no launch takes it */

static char *kept_path(const char *id)
{
	cod_autofree char *kept = cod_state_path(KEPT);
	return cod_format("%s/%s", kept, id);
}

static void remove_empty_folders(void)
{
	cod_autofree char *kept = cod_state_path(KEPT), *homes = cod_state_path(HOMES);
	rmdir(kept);
	rmdir(homes);
}

static bool is_data(const char *name)
{
	for (const char *const *path = COD_SHARED_FOLDERS; *path; path++)
		if (cod_equal(name, *path + 1))
			return true;
	return false;
}

/* Leaves the label, and perhaps the users' files. */
static bool clear(const char *folder, bool spare_data, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings names = { 0 };
	cod_folder_list(folder, &names);
	for (size_t i = 0; i < names.count; i++) {
		cod_autofree char *path = cod_format("%s/%s", folder, names.items[i]);
		if (!cod_equal(names.items[i], LABEL) && !(spare_data && is_data(names.items[i])) &&
		    !cod_userns_remove(path, err))
			return false;
	}
	return true;
}

bool cod_local_home_take(const struct cod_cluster *cluster, struct cod_error *err)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster), *own = kept_path(cluster->token.id);
	/* Its own is there if a delete was cut short. */
	const char *id = cod_file_exists(own) ? cluster->token.id : cod_json_text(cluster->spec, "home-id");
	if (!*id || cod_file_exists(folder))
		return true;
	if (!cod_matches(id, OWNER))
		return cod_fail(err, COD_ERROR_NOT_FOUND, "that home is partly erased; finish with 'cod delete %.12s --erase-home'",
		                id);
	cod_autofree char *kept = kept_path(id);
	if (rename(kept, folder) < 0)
		return cod_fail_errno(err,
		                "cannot take over the kept home %s: %m; 'cod list' shows those that are left", id);
	remove_empty_folders();
	return true;
}

bool cod_local_home_keep(const struct cod_cluster *cluster, struct cod_error *err)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster), *label = cod_format("%s/" LABEL, folder);
	if (!cod_file_exists(folder))
		return true;
	/* No delete asked for this, so a launch has failed: the home goes back as it came. */
	const char *taken = cod_json_text(cluster->spec, "home-id");
	bool goes_back = !cod_json_flag(cluster->record, "keeps_home") && cod_matches(taken, OWNER);
	cod_autofree char *homes = cod_state_path(KEPT), *kept = kept_path(goes_back ? taken : cluster->token.id);
	return (goes_back || cod_file_store(label, cluster->name, strlen(cluster->name), 0644, err)) &&
	       clear(folder, true, err) && cod_folder_make(homes, 0700, err) &&
	       (rename(folder, kept) == 0 || cod_fail_errno(err, "cannot move the home to %s: %m", kept));
}

static bool list(const struct cod_provider *provider, const json_t *spec, json_t *kept, struct cod_error *err)
{
	(void)provider, (void)spec, (void)err;
	cod_autofree char *homes = cod_state_path(KEPT);
	cod_cleanup(cod_strings_free) struct cod_strings ids = { 0 };
	cod_folder_list(homes, &ids);
	for (size_t i = 0; i < ids.count; i++) {
		const char *id = ids.items[i];
		if (!cod_matches(id, OWNER "(" ERASING ")?"))
			continue;
		cod_autofree char *label = cod_format("%s/%s/" LABEL, homes, id), *name = cod_file_text(label);
		cod_autofree char *owner = cod_format("%.*s", (int)strcspn(id, "-"), id);
		json_array_append_new(kept, json_pack("{s:s, s:s, s:s}", "id", id, "owner", owner, "name",
		                                      name ? cod_printable(name) : owner));
	}
	return true;
}

static bool erase(const struct cod_provider *provider, const json_t *spec, const json_t *home, struct cod_error *err)
{
	(void)provider, (void)spec;
	cod_autofree char *whole = kept_path(cod_json_text(home, "owner")), *doomed = cod_format("%s" ERASING, whole);
	if (rename(whole, doomed) < 0 && !cod_file_exists(doomed))
		return cod_fail_errno(err, "cannot erase %s: %m", whole);
	if (!clear(doomed, false, err) || !cod_userns_remove(doomed, err))
		return false;
	remove_empty_folders();
	return true;
}

const struct cod_home_operations cod_local_homes = { .list = list, .remove = erase };
