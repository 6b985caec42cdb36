/* The local provider: each machine is a set of namespaces over the image, with firstboot as its PID 1. */
#include "providers/local/local.h"

#include "cluster/spec.h"
#include "common/clock.h"
#include "providers/local/homes.h"
#include "providers/local/host_options.h"
#include "providers/local/sandbox.h"
#include "providers/local/trees.h"

static bool keeps_image(const struct cod_cluster *cluster)
{
	cod_autofree char *root = cod_tree_find(cod_json_text(cluster->record, "image_sha256"));
	return root;
}

static bool choose_tree(struct cod_cluster *cluster, const json_t *image_file, char **ret_root, struct cod_error *err)
{
	if (image_file) {
		json_object_set(cluster->record, "image_sha256", json_object_get(image_file, "sha256"));
		if (!cod_cluster_save(cluster, err))
			return false;
	}
	return cod_tree_acquire(cod_json_text(image_file, "path"), cod_json_text(cluster->record, "image_sha256"),
	                        cluster->token.id, cluster->folder, ret_root, err);
}

static json_t *describe(const struct cod_cluster *cluster, const char *group)
{
	return json_pack("{s:o}", "seed", cod_sandbox_node_config(&cod_provider_local, cluster, group));
}

static bool update_templates(struct cod_cluster *cluster, struct cod_error *err)
{
	json_auto_t *groups = cod_spec_own_groups(cluster->spec);
	cod_json_each (group, groups)
		if (!cod_sandbox_define(cluster, cod_json_text(group, "name"),
		                        describe(cluster, cod_json_text(group, "name")), err))
			return false;
	return true;
}

static bool start(struct cod_cluster *cluster, const json_t *image_file, struct cod_error *err)
{
	cod_autofree char *root = NULL;
	return cod_local_check_host_options(cluster->spec, err) && cod_local_home_take(cluster, err) &&
	       choose_tree(cluster, image_file, &root, err) && cod_sandbox_open(cluster, root, err) &&
	       update_templates(cluster, err) && cod_sandbox_start_head(cluster, describe(cluster, NULL), err);
}

/* Only containers have /apps as a folder of the host. */
static bool recognises(struct cod_cluster *cluster)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster), *apps = cod_format("%s/apps", folder);
	if (!cod_file_exists(apps))
		return false;
	cod_autofree char *id = cod_tree_find_user(cluster->folder);
	if (id)
		snprintf(cluster->token.id, sizeof(cluster->token.id), "%s", id);
	return true;
}

static int node_cpus(void)
{
	return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static bool destroy(struct cod_cluster *cluster, struct cod_error *err)
{
	if (cluster->keeps_home && !(cod_sandbox_stop(cluster, err) && cod_local_home_keep(cluster, err)))
		return false;
	return cod_sandbox_destroy(cluster, err) && cod_tree_release(cluster->token.id, err);
}

const struct cod_provider cod_provider_local = {
	.name = "local",
	.discovery = "mdns",
	.boot_timeout_ms = COD_CONTAINER_BOOT_MS,
	.boot_timeout_per_node_ms = COD_SECOND,
	.image = { COD_FORMAT_TAR, COD_ARGV("node"), COD_ARGV("common") },
	.checks = cod_local_checks,
	.groups = &cod_sandbox_groups,
	.homes = &cod_local_homes,
	.start = start,
	.stop = cod_sandbox_stop,
	.destroy = destroy,
	.update_templates = update_templates,
	.node_cpus = node_cpus,
	.console = cod_sandbox_console,
	.check_host_options = cod_local_check_host_options,
	.keeps_image = keeps_image,
	.recognises = recognises,
	.prune_images = cod_trees_prune,
	.enter = cod_sandbox_enter,
	.dial = cod_sandbox_dial,
};
