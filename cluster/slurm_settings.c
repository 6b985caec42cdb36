#include "cluster/site.h"

#include "cluster/protocol.h"
#include "cluster/spec.h"
#include "common/file.h"
#include "common/script.h"

#define STOCK_INSTALL_S 900 /* the head's, and then a node's */

/* Those by which cod makes nodes come and go, and those that would start a section of their own. */
#define OWN_SETTINGS                                                                                                   \
	"clustername|slurmctld(host|port|pidfile)|control(machine|addr)|slurmd?user|statesavelocation|slurmd("         \
	"spooldir|pidfile)|"                                                                                           \
	"auth(type|alttypes)|credtype|maxnodecount|selecttype|returntoservice|prologslurmctld|(resume|suspend).*|"     \
	"accountingstorage(type|host|port)|nodename|nodeset|downnodes|partitionname|frontendname|include"
#define LIST_SETTINGS                                                                                                  \
	"(slurmctld|slurmd|scheduler|launch|scron|dependency|x11)parameters|jobacctgatherparams|debugflags|grestypes|" \
	"privatedata|"                                                                                                 \
	"prologflags|clifilterplugins|accountingstorage(tres|enforce)"

const struct cod_option cod_mount_options[] = {
	{ .flag = { "type", "TYPE", "as mount(8) has it" },
	  .pattern = "[a-z0-9]([a-z0-9._-]{0,30}[a-z0-9])?",
	  .rule = "a type such as nfs or lustre" },
	{ .flag = { "source", "SOURCE", "what to mount" },
	  .pattern = "[^-[:space:][:cntrl:]#\\][^[:space:][:cntrl:]\\]*",
	  .max = 256,
	  .rule = "a source such as server:/export, with no space" },
	{ .flag = { "options", "OPTIONS", "as mount(8) has them", "defaults" },
	  .pattern = "[^[:space:][:cntrl:]#\\]+",
	  .rule = "options such as ro,vers=4.1, with no space" },
	{ .flag = { 0 } },
};

bool cod_mount_check_path(const char *path, struct cod_error *err)
{
	if (strlen(path) > 255 || !cod_matches(path, "(/[A-Za-z0-9_][A-Za-z0-9_.+-]*)+"))
		return cod_fail_usage(
			err, "'%.80s' will not do as a mount point: use a path such as /data, with no space", path);
	return !cod_matches(path, "/(bin|boot|etc|lib|lib64|root|sbin|usr|var|var/lib|dev|run)|/(proc|sys)(/.*)?") ||
	       cod_fail_usage(err, "a mount on %s would hide the system's own files; choose another path", path);
}

static bool key_matches(const char *key, const char *pattern)
{
	cod_autofree char *lower = cod_lower(cod_copy(key));
	return cod_matches(lower, pattern);
}

const char *cod_slurm_setting(const json_t *spec, const char *key)
{
	const char *given;
	json_t *value;
	json_object_foreach (json_object_get(spec, "slurm"), given, value)
		if (strcasecmp(given, key) == 0)
			return json_string_value(value);
	return NULL;
}

bool cod_slurm_setting_is_list(const char *key, const char *value)
{
	/* Slurm takes these two words only when they stand alone. */
	if (key_matches(key, "propagateresourcelimitsexcept"))
		return !cod_matches(value, "ALL|NONE");
	return key_matches(key, LIST_SETTINGS);
}

bool cod_slurm_setting_repeats(const char *key)
{
	return key_matches(key, "prolog|epilog");
}

bool cod_slurm_setting_check(const char *key, const char *value, struct cod_error *err)
{
	if (!cod_matches(key, "[A-Za-z][A-Za-z0-9]{0,63}"))
		return cod_fail_usage(err, "'%.80s' is not a setting of slurm.conf", key);
	if (key_matches(key, OWN_SETTINGS))
		return cod_fail_usage(err, "%s is cod's own to set; leave it out", key);
	return (strlen(value) <= 4 * COD_KIB && cod_matches(value, "[^[:cntrl:]\"#\\]+")) ||
	       cod_fail_usage(
		       err, "%s: use 1 to 4096 characters, with no \" # or \\, which would end its line in slurm.conf",
		       key);
}

bool cod_site_file_check(const json_t *file, struct cod_error *err)
{
	const char *name = cod_json_text(file, "name");
	if (!cod_matches(name, "[^/[:cntrl:].][^/[:cntrl:]]{0,127}") || !json_is_string(json_object_get(file, "text")))
		return cod_fail_usage(err, "'%.80s' will not do as a file's name", name);
	return true;
}

bool cod_site_file_read(const char *path, json_t **ret_file, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes bytes = { 0 };
	if (!cod_file_read(path, COD_SITE_FILE_MAX, &bytes, err))
		return cod_fail_usage(err, "%s", err->message);
	bool has_nul = strlen(bytes.data) != bytes.size;
	const char *text = cod_unix_lines(bytes.data);
	json_auto_t *file = has_nul ? NULL
	                            : json_pack("{s:s, s:s}", "name", basename(path), "text",
	                                        cod_after(text, "\xef\xbb\xbf") ?: text);
	if (!file)
		return cod_fail_usage(err, "%s is not UTF-8 text; save it as that, or put a program into the image",
		                      path);
	if (strchr(text, '\r') && !strchr(text, '\n'))
		return cod_fail_usage(err, "%s has lines that end in CR alone; save it with LF or CRLF", path);
	if (!cod_site_file_check(file, err))
		return false;
	*ret_file = cod_take(file);
	return true;
}

bool cod_site_place_files(const json_t *files, const char *folder, struct cod_error *err)
{
	cod_json_each (file, files) {
		cod_autofree char *text = cod_script_with_interpreter_first(cod_json_text(file, "text"), NULL);
		cod_autofree char *path = cod_format("%s/%s", folder, cod_json_text(file, "name"));
		if (!cod_site_file_check(file, err) ||
		    !cod_file_put(path, text, cod_after(text, "#!") ? 0755 : 0644, err))
			return false;
	}
	return true;
}

int64_t cod_site_boot_allowance_s(const json_t *spec)
{
	bool nodes_have_hooks = false;
	cod_json_each (group, cod_spec_groups(spec))
		nodes_have_hooks |= json_object_get(group, "hook") != NULL;
	return (json_object_get(spec, "stock") ? STOCK_INSTALL_S : 0) +
	       (nodes_have_hooks + (json_object_get(spec, "head-hook") != NULL)) *
	               cod_json_integer(spec, "hook-timeout");
}

static bool complete_mounts(const json_t *mounts, struct cod_error *err)
{
	if (json_array_size(mounts) > COD_MOUNTS_MAX)
		return cod_fail_usage(err, "a cluster can have up to %d mounts", COD_MOUNTS_MAX);
	cod_json_each (mount, mounts) {
		const char *path = cod_json_text(mount, "path");
		if (!cod_mount_check_path(path, err))
			return false;
		if (!cod_options_complete(mount, cod_mount_options, err))
			return cod_fail_within(err, "mount %s", path);
		if (!json_object_get(mount, "type") || !json_object_get(mount, "source"))
			return cod_fail_usage(err, "mount %s needs a type and a source", path);
	}
	return true;
}

static bool check_slurm(const json_t *spec, struct cod_error *err)
{
	const char *key;
	json_t *value, *files = json_object_get(spec, "slurm-file");
	json_object_foreach (json_object_get(spec, "slurm"), key, value)
		if (!cod_slurm_setting_check(key, json_string_value(value) ?: "", err))
			return false;
	if (json_array_size(files) > COD_SITE_FILES_MAX)
		return cod_fail_usage(err, "up to %d files can be placed beside slurm.conf", COD_SITE_FILES_MAX);
	cod_json_each (file, files) {
		const char *name = cod_json_text(file, "name");
		if (cod_matches(name, "(slurm|slurmdbd|gres)\\.conf|cod-.*"))
			return cod_fail_usage(err, "slurm-file: cod writes %s itself; settings go into [slurm]", name);
		if (cod_json_find(files, "name", name) != file)
			return cod_fail_usage(err, "slurm-file: two files are named %s", name);
	}
	return true;
}

/* A group's name is the feature that puts a node into its partition. */
static bool check_group(const json_t *spec, const json_t *group, struct cod_error *err)
{
	const char *name = cod_json_text(group, "name");
	int kinds_of_gpu = 0;
	cod_json_each (feature, json_object_get(group, "features"))
		if (cod_spec_group(spec, json_string_value(feature)))
			return cod_fail_usage(err, "group %s: the feature %s is a group's name; choose another", name,
			                      json_string_value(feature));
	cod_json_each (gres, json_object_get(group, "gres"))
		if (cod_after(json_string_value(gres), "gpu:") &&
		    (++kinds_of_gpu > 1 ||
		     !cod_matches(json_string_value(gres), "gpu(:[^:]+)?:([1-9]|[1-5][0-9]|6[0-4])") ||
		     strstr(json_string_value(gres), "no_consume")))
			return cod_fail_usage(
				err, "group %s: gres: name GPUs once, as gpu:COUNT or gpu:TYPE:COUNT, with up to 64",
				name);
	if (cod_json_flag(group, "default") && cod_spec_group(spec, NULL) != group)
		return cod_fail_usage(err, "groups %s and %s are both the default; choose one",
		                      cod_json_text(cod_spec_group(spec, NULL), "name"), name);
	return true;
}

bool cod_site_complete(json_t *spec, struct cod_error *err)
{
	cod_json_each (group, cod_spec_groups(spec))
		if (!check_group(spec, group, err))
			return false;
	return cod_users_complete(spec, err) && complete_mounts(json_object_get(spec, "mounts"), err) &&
	       check_slurm(spec, err);
}

/* "gpu:COUNT" or "gpu:TYPE:COUNT"; NULL if there is none. */
static const char *promised_gpus(const json_t *group)
{
	cod_json_each (gres, json_object_get(group, "gres"))
		if (cod_after(json_string_value(gres), "gpu:"))
			return json_string_value(gres);
	return NULL;
}

int cod_group_gpus(const json_t *group)
{
	const char *promise = promised_gpus(group);
	return promise ? (int)strtol(strrchr(promise, ':') + 1, NULL, 10) : 0;
}

char *cod_group_gpu_type(const json_t *group)
{
	const char *type = cod_after(promised_gpus(group) ?: "gpu:", "gpu:"), *end = strchr(type, ':');
	return end ? cod_format("%.*s", (int)(end - type), type) : NULL;
}

char *cod_group_gres(const json_t *group, int gpus)
{
	cod_autofree char *type = cod_group_gpu_type(group);
	char *text = gpus > 0 ? cod_format("gpu:%s%s%d", type ?: "", type ? ":" : "", gpus) : cod_copy("");
	cod_json_each (gres, json_object_get(group, "gres"))
		if (!cod_after(json_string_value(gres), "gpu:"))
			cod_append_item(&text, ",", json_string_value(gres));
	return text;
}

char *cod_group_features(const json_t *group)
{
	char *text = cod_copy(cod_json_text(group, "name"));
	cod_json_each (feature, json_object_get(group, "features"))
		cod_append_item(&text, ",", json_string_value(feature));
	return text;
}

json_t *cod_spec_image_features(const json_t *spec)
{
	json_t *features = json_deep_copy(json_object_get(spec, "with")) ?: json_array();
	if (cod_json_flag(spec, "accounting") && !cod_json_contains(features, "accounting"))
		json_array_append_new(features, json_string("accounting"));
	return features;
}
