#include "head/site.h"

#include "cluster/protocol.h"
#include "cluster/spec.h"
#include "cluster/users.h"
#include "head/slurm/job_hooks.h"

#include <pwd.h>

/* On an existing head they are that machine's own. 0 for one who is not there, or whose uid no node could take. */
static int64_t uid_of(const json_t *user)
{
	if (json_object_get(user, "uid"))
		return cod_json_integer(user, "uid");
	struct passwd entry, *found = NULL;
	char strings[4 * COD_KIB];
	getpwnam_r(cod_json_text(user, "name"), &entry, strings, sizeof(strings), &found);
	return found && entry.pw_uid >= COD_LOWEST_UID && entry.pw_uid <= COD_LAST_UID ? entry.pw_uid : 0;
}

void cod_site_set(struct cod_site *site, json_t *spec)
{
	cod_site_free(site);
	site->spec = json_deep_copy(spec);
	site->users = json_array();
	cod_json_each (user, json_object_get(site->spec, "users")) {
		json_int_t uid = uid_of(user);
		if (uid)
			json_array_append_new(site->users,
			                      json_pack("{s:O, s:I, s:O*}", "name", json_object_get(user, "name"),
			                                "uid", uid, "ssh-key", json_object_get(user, "ssh-key")));
	}
	/* The nodes' files change with cod's version too. */
	json_auto_t *served = json_pack("[O, O, o]", site->spec, site->users, cod_job_hooks_node_files(site->spec));
	cod_autofree char *text = cod_json_dump(served);
	cod_sha256(text, strlen(text), site->digest);
}

void cod_site_free(struct cod_site *site)
{
	json_decref(cod_take(site->spec));
	json_decref(cod_take(site->users));
}

static json_t *without_site(const json_t *spec)
{
	json_t *rest = json_deep_copy(spec);
	for (const char *const *key = COD_ARGV("users", COD_FORMER_USERS, "mounts", "slurm-file", "head-hook"); *key;
	     key++)
		json_object_del(rest, *key);
	return rest;
}

bool cod_site_is_all_that_differs(const json_t *a, const json_t *b)
{
	json_auto_t *first = without_site(a), *second = without_site(b);
	return json_equal(first, second);
}

static json_t *shared_folders(const json_t *spec)
{
	json_t *mounts = json_array();
	json_auto_t *folders = cod_exported_folders(spec);
	cod_json_each (folder, folders)
		json_array_append_new(mounts, json_pack("{s:s+, s:O, s:s, s:s}", "source", COD_HEAD_NAME ":",
		                                        json_string_value(folder), "path", folder, "type", "nfs4",
		                                        "options", "hard,nosuid,nodev,retry=0"));
	return mounts;
}

json_t *cod_site_describe(const struct cod_site *site, const char *group, bool exports_home)
{
	const json_t *spec = site->spec;
	json_t *settings = cod_spec_group(spec, group);
	return json_pack("{s:o, s:b, s:O, s:O, s:s, s:O*, s:o, s:O*, s:O*}", "mounts",
	                 exports_home ? shared_folders(spec) : json_array(), "spot", cod_json_flag(settings, "spot"),
	                 "group", settings ?: json_null(), "users", site->users, "site_digest", site->digest,
	                 "site_mounts", json_object_get(spec, "mounts"), "slurm_files", cod_job_hooks_node_files(spec),
	                 "hook_timeout", json_object_get(spec, "hook-timeout"), "admin_password",
	                 json_object_get(spec, "cluster-password"));
}
