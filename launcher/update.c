#include "launcher/update.h"

#include "cluster/spec.h"
#include "common/progress.h"
#include "launcher/guard.h"
#include "launcher/handover.h"
#include "launcher/resize.h"
#include "launcher/status.h"

static bool list_instances(const struct cod_remote *remote, const char *group, json_t *instances, struct cod_error *err)
{
	json_auto_t *machines = NULL;
	if (!cod_remote_list(remote, &machines, err))
		return false;
	cod_json_each (machine, machines)
		if (cod_equal(cod_json_text(machine, "group"), group) &&
		    !cod_json_contains(instances, cod_json_text(machine, "instance")))
			json_array_append(instances, json_object_get(machine, "instance"));
	return true;
}

static bool empty_groups(const struct cod_remote *remote, const json_t *groups, struct cod_error *err)
{
	json_auto_t *instances = json_array();
	cod_autofree char *busy = NULL;
	if (json_array_size(groups) == 0)
		return true;

	cod_autoguard struct cod_guard guard;
	cod_guard_start(remote, &guard);
	if (!cod_steer_growth(remote, "pause", err))
		return false;
	cod_json_each (group, groups)
		if (!list_instances(remote, cod_json_text(group, "name"), instances, err))
			return false;
	if (!cod_retire(remote, instances, &busy, err))
		return false;
	if (*busy)
		return cod_fail(err, COD_ERROR_BUSY, "jobs have just started on %s; nothing was changed", busy);
	return cod_remove_machines(remote, instances, err);
}

bool cod_update_begin(const struct cod_remote *remote, json_t *wanted, const json_t *difference, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!cod_try_spec(remote, wanted, err) || !empty_groups(remote, json_object_get(difference, "leaving"), err))
		return false;
	if (!cod_update_pending(cluster))
		json_object_set_new(
			cluster->record, "update",
			json_pack("{s:[], s:[], s:[], s:[]}", "leaving", "resized", "replaced", "outdated"));
	json_t *pending = cod_update_pending(cluster);
	for (const char *const *list = COD_ARGV("leaving", "resized", "replaced"); *list; list++)
		json_array_extend(json_object_get(pending, *list), json_object_get(difference, *list));
	if (!cod_equal(cod_json_text(wanted, "image"), cod_json_text(cluster->spec, "image")))
		json_object_set_new(pending, "image", json_true());
	cod_cluster_set_spec(cluster, wanted);
	return cod_cluster_save(cluster, err);
}

/* The provider's start() makes what is missing, such as a new group, and leaves the rest. */
bool cod_update_change_provider(const struct cod_remote *remote, const json_t *image_file, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	json_t *pending = cod_update_pending(cluster);
	if (json_object_get(pending, "image"))
		json_object_del(cluster->record, "image_id");
	if (!remote->provider->start(cluster, image_file, err) || !remote->provider->update_templates(cluster, err))
		return false;
	json_object_del(pending, "image");
	/* Only now is every machine that comes after this list a new one. */
	cod_json_each (name, json_object_get(pending, "replaced"))
		if (!list_instances(remote, json_string_value(name), json_object_get(pending, "outdated"), err))
			return false;
	json_array_clear(json_object_get(pending, "replaced"));
	return cod_cluster_save(cluster, err);
}

static bool remove_groups(const struct cod_remote *remote, struct cod_error *err)
{
	json_t *leaving = json_object_get(cod_update_pending(remote->cluster), "leaving");
	cod_json_each (group, leaving) {
		json_auto_t *stragglers = json_array();
		const char *name = cod_json_text(group, "name");
		if (!cod_spec_group(remote->cluster->spec, name) &&
		    !(list_instances(remote, name, stragglers, err) && cod_remove_machines(remote, stragglers, err) &&
		      (!remote->provider->remove_group || remote->provider->remove_group(remote->cluster, group, err))))
			return false;
	}
	json_array_clear(leaving);
	return true;
}

/* A fixed group that is to be smaller loses its idle nodes first, and the rest as they drain. */
static void outdate_surplus(const json_t *group, const json_t *nodes, json_t *outdated)
{
	int64_t surplus = -cod_json_integer(group, "nodes");
	json_auto_t *candidates = json_array();
	for (int with_jobs = 0; with_jobs <= 1; with_jobs++) {
		for (size_t i = json_array_size(nodes); i-- > 0;) {
			const json_t *node = json_array_get(nodes, i);
			if (cod_equal(cod_json_text(node, "group"), cod_json_text(group, "name")) &&
			    cod_json_flag(node, "has_jobs") == with_jobs &&
			    !cod_json_contains(outdated, cod_json_text(node, "instance")))
				json_array_append(candidates, json_object_get(node, "instance"));
		}
	}
	surplus += (int64_t)json_array_size(candidates);
	for (int64_t i = 0; i < surplus; i++)
		json_array_append(outdated, json_array_get(candidates, (size_t)i));
}

static bool shrink_groups(const struct cod_remote *remote, struct cod_error *err)
{
	json_t *pending = cod_update_pending(remote->cluster);
	json_auto_t *status = NULL;
	if (!cod_status_read(remote, &status, err))
		return false;
	cod_json_each (name, json_object_get(pending, "resized")) {
		const json_t *group = cod_spec_group(remote->cluster->spec, json_string_value(name));
		if (group && !cod_group_autoscales(group) && !cod_group_is_external(group))
			outdate_surplus(group, json_object_get(status, "nodes"), json_object_get(pending, "outdated"));
	}
	json_array_clear(json_object_get(pending, "resized"));
	return true;
}

bool cod_update_resize_groups(const struct cod_remote *remote, struct cod_error *err)
{
	return remove_groups(remote, err) && shrink_groups(remote, err) && cod_cluster_save(remote->cluster, err);
}

static bool grow_fixed_groups(const struct cod_remote *remote, struct cod_error *err)
{
	cod_json_each (group, cod_spec_groups(remote->cluster->spec))
		if (!cod_group_autoscales(group) && !cod_group_is_external(group) &&
		    !remote->provider->groups->grow(remote->cluster, cod_json_text(group, "name"),
		                                    cod_json_integer(group, "nodes"), err))
			return false;
	return true;
}

/* The head sees to those of autoscaled groups itself, once they are marked. */
static bool sort_out(const struct cod_remote *remote, json_t *drained, json_t *busy, struct cod_error *err)
{
	const json_t *outdated = json_object_get(cod_update_pending(remote->cluster), "outdated");
	json_auto_t *roster = NULL, *machines = NULL;
	if (!cod_remote_mark(remote, "outdated", outdated, &roster, err) || !cod_remote_list(remote, &machines, err))
		return false;
	cod_json_each (instance, outdated) {
		const json_t *machine = cod_json_find(machines, "instance", json_string_value(instance));
		const json_t *node =
			cod_json_find(json_object_get(roster, "nodes"), "instance", json_string_value(instance));
		if (!machine ||
		    (node && cod_group_autoscales(cod_spec_group(remote->cluster->spec, cod_json_text(node, "group")))))
			continue;
		json_array_append(cod_json_flag(roster, "settled") && !cod_json_flag(node, "has_jobs") ? drained : busy,
		                  instance);
	}
	return true;
}

bool cod_update_replace_drained(const struct cod_remote *remote, size_t *ret_left, struct cod_error *err)
{
	json_t *pending = cod_update_pending(remote->cluster);
	json_auto_t *drained = json_array(), *busy = json_array();
	if (json_array_size(json_object_get(pending, "outdated")) > 0 && !sort_out(remote, drained, busy, err))
		return false;
	bool must_grow = json_array_size(drained) > 0 || !cod_json_flag(pending, "grown");
	if (json_array_size(drained) > 0) {
		json_object_del(pending, "grown");
		if (!cod_cluster_save(remote->cluster, err) || !cod_remove_machines(remote, drained, err))
			return false;
	}
	if (must_grow && !grow_fixed_groups(remote, err))
		return false;
	json_object_update_new(pending, json_pack("{s:O, s:b}", "outdated", busy, "grown", true));
	if ((*ret_left = json_array_size(busy)) == 0)
		json_object_del(remote->cluster->record, "update");
	return cod_cluster_save(remote->cluster, err);
}
