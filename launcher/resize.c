#include "launcher/resize.h"

#include "cluster/image.h"
#include "cluster/site.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"

#define EVICTION_TIMEOUT_MS COD_HOUR

bool cod_check_before_launch(const struct cod_provider *provider, int64_t nodes, struct cod_error *err)
{
	for (const struct cod_check *const *check = provider->checks; *check; check++) {
		enum cod_verdict verdict = (*check)->before_launch ? (*check)->run(nodes, err) : COD_FINE;
		if (verdict == COD_PROBLEM)
			return false;
		if (verdict == COD_WARNING)
			cod_note("Warning: %s", err->message);
	}
	return true;
}

/* A script in the image, or a hook on every machine, may bring one unseen. */
static bool check_lustre_client(const json_t *spec, const json_t *manifest, struct cod_error *err)
{
	const json_t *mount = cod_json_find(json_object_get(spec, "mounts"), "type", "lustre");
	bool hooked = json_object_get(spec, "head-hook");
	cod_json_each (group, cod_spec_groups(spec))
		hooked &= json_object_get(group, "hook") != NULL;
	if (!mount || hooked || json_object_get(spec, "user-data") ||
	    json_array_size(cod_json_at(manifest, "recipe.scripts")) > 0)
		return true;
	cod_json_each (package, cod_json_at(manifest, "recipe.packages"))
		if (strstr(json_string_value(package), "lustre"))
			return true;
	return cod_fail_usage(err,
	                      "mount %s: image %s has no Lustre client, and Debian has none to offer; bring one with "
	                      "'cod-image build --script', or with a hook for the head and each group",
	                      cod_json_text(mount, "path"), cod_json_text(manifest, "name"));
}

bool cod_image_provide(const struct cod_provider *provider, json_t *spec, json_t **ret_file, struct cod_error *err)
{
	const char *name = cod_json_text(spec, "image");
	if (json_object_get(spec, "stock") || (provider->service && provider->service->is_image_id(provider, name)))
		return true;
	cod_autofree char *builder = cod_path_beside_program("cod-image");
	/* It shows its own progress, and gives any error on its standard output. */
	cod_autofree char *output = NULL;
	json_auto_t *features = cod_spec_image_features(spec);
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_strings_add(&argv, builder, "provide", provider->name, name);
	cod_json_to_strings(features, &argv);
	struct cod_command command = { .argv = cod_strings_argv(&argv),
		                       .errors = STDERR_FILENO,
		                       .detached = true,
		                       .speaks_for_itself = true,
		                       .timeout_ms = 4 * COD_HOUR };
	json_auto_t *manifest = NULL;
	if (!cod_process_run(&command, &output, err) || !cod_image_load(cod_trim(output), &manifest, err) ||
	    !check_lustre_client(spec, manifest, err))
		return false;
	cod_json_set_text(spec, "image", name = cod_json_text(manifest, "name"));
	*ret_file = json_incref(cod_image_file(manifest, provider->name));
	return *ret_file || cod_fail(err, COD_ERROR_NOT_FOUND, "image %s has no file for %s", name, provider->name);
}

int64_t cod_spec_total_nodes(const json_t *spec)
{
	int64_t total = 0;
	cod_json_each (group, cod_spec_groups(spec))
		total += cod_json_integer(group, "nodes");
	return total;
}

bool cod_grow_groups(const struct cod_remote *remote, struct cod_error *err)
{
	cod_json_each (group, cod_spec_groups(remote->cluster->spec))
		if (!cod_group_is_external(group) &&
		    !remote->provider->groups->grow(remote->cluster, cod_json_text(group, "name"),
		                                    cod_json_integer(group, "nodes"), err))
			return false;
	return true;
}

json_t *cod_node_instances(const json_t *machines)
{
	json_t *instances = json_array();
	cod_json_each (machine, machines)
		if (json_object_get(machine, "group"))
			json_array_append(instances, json_object_get(machine, "instance"));
	return instances;
}

bool cod_retire(const struct cod_remote *remote, const json_t *instances, char **ret_busy, struct cod_error *err)
{
	json_auto_t *roster = NULL;
	if (!cod_remote_mark(remote, "retiring", instances, &roster, err))
		return false;
	if (!cod_json_flag(roster, "settled"))
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "the head cannot drain the nodes: %s",
		                json_string_value(json_object_get(roster, "error")) ?: "Slurm is slow to follow");
	*ret_busy = cod_copy("");
	cod_json_each (node, json_object_get(roster, "nodes"))
		if (cod_json_flag(node, "has_jobs") && cod_json_contains(instances, cod_json_text(node, "instance")))
			cod_append_item(ret_busy, ", ", cod_json_text(node, "name"));
	return true;
}

bool cod_steer_growth(const struct cod_remote *remote, const char *order, struct cod_error *err)
{
	json_auto_t *answer = NULL;
	return !cod_spec_autoscales(remote->cluster->spec) ||
	       cod_remote_ask_head(remote, COD_ARGV("growth", order), &answer, err);
}

bool cod_evict(const struct cod_remote *remote, const json_t *instances, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings words = { 0 };
	cod_strings_add(&words, "evict");
	cod_json_to_strings(instances, &words);
	cod_progress("Waiting for the jobs to end");
	if (cod_remote_tell_head(remote, cod_strings_argv(&words), EVICTION_TIMEOUT_MS, err))
		return true;
	if (err->kind == COD_ERROR_INTERRUPTED)
		return false;

	/* The user has agreed to end them, and removing their machines requeues them all the same. */
	cod_note("Warning: the jobs get no time to save their work: %s", err->message);
	return true;
}

bool cod_remove_machines(const struct cod_remote *remote, const json_t *instances, struct cod_error *err)
{
	size_t count = json_array_size(instances);
	if (count == 0)
		return true;
	cod_progress("Removing %zu node%s", count, cod_plural((int64_t)count));
	/* In this order, as a machine that was still running would only join again. */
	return remote->provider->groups->remove(remote->cluster, instances, err) &&
	       cod_remote_mark(remote, "gone", instances, NULL, err);
}

bool cod_remove_dead_machines(const struct cod_remote *remote, struct cod_error *err)
{
	json_auto_t *machines = NULL, *dead = json_array();
	if (!cod_remote_list(remote, &machines, err))
		return false;
	cod_json_each (machine, machines)
		if (json_object_get(machine, "group") && !cod_json_flag(machine, "running"))
			json_array_append(dead, json_object_get(machine, "instance"));
	return cod_remove_machines(remote, dead, err);
}
