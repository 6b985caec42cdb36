#include "launcher/ops/start.h"

#include "common/map.h"
#include "common/progress.h"
#include "launcher/ops/bootstrap.h"
#include "launcher/ops/cluster_budget.h"
#include "launcher/ops/first_keys.h"
#include "launcher/ops/handover.h"
#include "launcher/ops/head_boot_wait.h"
#include "launcher/ops/migration.h"
#include "launcher/ops/preflight.h"
#include "launcher/ops/readiness.h"
#include "launcher/ops/replace_head.h"
#include "launcher/ops/resize.h"
#include "launcher/ops/sync.h"
#include "launcher/ops/wait.h"

static void keep_minimum_sizes(struct cod_spec *spec)
{
	cod_each (group, spec->groups)
		if (cod_group_autoscales(group))
			group->nodes = group->min_nodes;
}

/* The record has the only definition, so it says all that there is to make. */
static bool start_from_record(const struct cod_remote *remote, const struct cod_image_file *image_file,
                              struct cod_error *err)
{
	keep_minimum_sizes(remote->cluster->spec);
	if (!cod_first_keys_make(remote, err))
		return false;
	if (!remote->provider->start(remote->cluster, image_file, err))
		return false;

	return cod_hand_over_first_spec(remote, err);
}

static void use_image(struct cod_cluster *cluster, const char *id)
{
	struct cod_definition *definition = &cluster->record.definition;
	cod_set_text(&definition->image_id, id);
	cod_set_text(&definition->head_image, NULL);
	cod_set_text(&definition->head_image_id, NULL);
}

/* Switches the head on, or makes one, by the record's copy of the definition. The cluster is then synced. */
static bool boot_head(const struct cod_remote *remote, struct cod_error *err)
{
	if (!remote->provider->start_head(remote->cluster, err))
		return false;
	if (!cod_hand_over_first_spec(remote, err))
		return false;

	if (cod_await_head_storage(remote, NULL, err))
		return true;
	if (err->kind == COD_ERROR_INTERRUPTED || err->kind == COD_ERROR_NOT_ADMIN)
		return false;
	return cod_fail_within(err, "the head has not come up");
}

static bool is_made_alike(const struct cod_definition *a, const struct cod_definition *b)
{
	if (!cod_equal(cod_definition_head_image_id(a), cod_definition_head_image_id(b)))
		return false;
	if (!cod_equal(a->spec->head_node_type ?: "", b->spec->head_node_type ?: ""))
		return false;
	/* An invitation has no user-data. */
	if (a->spec->user_data.count != b->spec->user_data.count)
		return false;
	return a->spec->head_disk_size_gb == b->spec->head_disk_size_gb && a->spec->secure_boot == b->spec->secure_boot;
}

/*
 * A head that is made from a copy which missed another admin's upgrade has the image of before, and is made again.
 * Where a list does not show a head that is off, the same befalls one that was only switched on, and does no harm.
 */
static bool boot_current_head(const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(remote, &machines, err))
		return false;

	cod_auto(cod_definition, copy);
	cod_schema_copy(&cod_definition_schema, &cluster->record.definition, &copy);
	if (!boot_head(remote, err))
		return false;

	const struct cod_definition *current = &cluster->record.definition;
	if (cod_machines_head(&machines) || current->upgrade || is_made_alike(&copy, current))
		return true;

	cod_note("The local record had an outdated image, instance type or user-data for the head, so the head is "
	         "being recreated with the current ones.");
	if (!remote->provider->remove_head(cluster, err))
		return false;
	return boot_head(remote, err);
}

/* A replacement that ends in going back leaves a head all the same, and the start goes on with that. */
static bool settle_replacement(const struct cod_remote *remote, const struct cod_asker *asker, struct cod_error *err)
{
	const struct cod_cluster *cluster = remote->cluster;
	if (!cluster->record.definition.upgrade)
		return true;

	struct cod_resumption resumption = { remote, asker, .spares_old_head = true };
	if (cod_resume_replacing_head(&resumption, err))
		return true;
	if (asker || cluster->record.definition.upgrade || err->kind == COD_ERROR_INTERRUPTED)
		return false;

	cod_note("Warning: %s", err->message);
	return true;
}

/* Another admin may have changed the cluster, so nothing but the head is started until that has said what it is. */
static bool start_from_head(const struct cod_remote *remote, const struct cod_image_file *image_file,
                            const struct cod_asker *asker, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	const struct cod_provider *provider = remote->provider;
	cod_autofree char *image_id = NULL;
	if (image_file && !provider->stage_image(cluster, image_file, &image_id, err))
		return false;
	if (image_id)
		use_image(cluster, image_id);

	/* The record's notes of a replacement come first. The head may then tell of one that the record knew nothing
	 * of. */
	if (!settle_replacement(remote, asker, err))
		return false;
	if (!(image_id ? boot_head(remote, err) : boot_current_head(remote, err)))
		return false;
	if (!settle_replacement(remote, asker, err))
		return false;

	if (image_id)
		use_image(cluster, image_id);
	keep_minimum_sizes(cluster->spec);
	if (!cod_sync_save(remote, err))
		return false;

	cod_sync_log(remote, "starts the cluster");
	return provider->start(cluster, NULL, err);
}

bool cod_start_head(const struct cod_remote *remote, const struct cod_asker *asker, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	const struct cod_provider *provider = remote->provider;
	if (!cod_check_before_launch(provider, cod_spec_total_nodes(cluster->spec), err))
		return false;

	cod_autoimagefile struct cod_image_file *image_file = NULL;
	bool needs_image = !cod_provider_keeps_image(provider, cluster);
	if (needs_image && !cod_image_provide(provider, cluster->spec, &image_file, err))
		return false;
	if (!cod_bootstrap_keep_package(cluster, err))
		return false;
	if (!cod_cluster_set_state(cluster, COD_CLUSTER_STARTING, err))
		return false;

	if (cod_definition_is_on_head(&cluster->record.definition))
		return start_from_head(remote, image_file, asker, err);
	return start_from_record(remote, image_file, err);
}

/*
 * After a power cut the roster still has the old nodes. They go before new ones come, which then get their names.
 * @unfit gains those that still run but are not worth waiting for.
 */
static bool forget_vanished_nodes(const struct cod_remote *remote, struct cod_strings *unfit, struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(remote, &machines, err))
		return false;

	cod_autostrings struct cod_strings old = { 0 };
	cod_node_instances(&machines, &old);
	cod_auto(cod_status, status);
	if (!cod_wait_for_nodes(remote, 0, &old, &status, err))
		return false;
	if (!cod_remove_dead_machines(remote, err))
		return false;

	cod_automap struct cod_map listed = { 0 };
	cod_map_index(&listed, machines, instance);
	cod_autostrings struct cod_strings vanished = { 0 };
	cod_each (node, status.nodes) {
		const struct cod_group *group = cod_groups_find(&remote->cluster->spec->groups, node->group);
		if (group && group->is_external)
			continue;

		const struct cod_machine *machine = cod_map_get(&listed, node->instance);
		if (!machine || !machine->running)
			cod_strings_add(&vanished, node->instance);
		else if (node->state == COD_NODE_DRAINING || node->state == COD_NODE_FAILED)
			cod_strings_add(unfit, node->instance);
	}
	return cod_remove_machines(remote, &vanished, err);
}

static bool await_cluster(const struct cod_remote *remote, const struct cod_strings *unfit, struct cod_error *err)
{
	int64_t nodes = cod_spec_total_nodes(remote->cluster->spec) - (int64_t)unfit->count;
	if (!cod_wait_for_nodes(remote, cod_max(nodes, 0), unfit, NULL, err))
		return false;
	if (!cod_check_partitions(remote, 0, err))
		return false;

	return cod_cluster_set_state(remote->cluster, COD_CLUSTER_RUNNING, err);
}

/* Whether the head and every node that @spec calls for are running among @machines. */
static bool is_all_running(const struct cod_spec *spec, const struct cod_machines *machines)
{
	cod_each (group, spec->groups) {
		int64_t running = 0;
		cod_each (machine, *machines)
			running += machine->running && cod_equal(machine->group, group->name);
		if (!group->is_external && running < group->nodes)
			return false;
	}
	return cod_has_running_head(machines);
}

/* The head runs whatever the budget says, as it has the users' files and takes the update that raises the budget. */
static bool do_without_new_nodes(const struct cod_remote *remote, const char *reason, bool head_will_do,
                                 struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(remote, &machines, err))
		return false;
	if (!cod_cluster_set_state(remote->cluster, COD_CLUSTER_RUNNING, err))
		return false;

	if (!head_will_do && !is_all_running(remote->cluster->spec, &machines))
		return cod_fail(err, COD_ERROR_QUOTA, "the head of cluster %s is running, but no node was started: %s",
		                remote->cluster->name, reason);
	cod_note("Warning: %s.", reason);
	return true;
}

static bool start_nodes(const struct cod_remote *remote, bool waits, bool head_will_do, struct cod_error *err)
{
	cod_autostrings struct cod_strings unfit = { 0 };
	if (!forget_vanished_nodes(remote, &unfit, err))
		return false;

	bool needs_sync = !remote->cluster->is_synced || cod_first_keys_linger(remote->cluster);
	if (needs_sync && !cod_sync(remote, err))
		return false;
	if (!cod_pause_growth(remote, false, err))
		return false;

	cod_autofree char *spent = NULL;
	if (!cod_cluster_budget_ask(remote, remote->cluster->spec, &spent, err))
		return false;
	if (spent)
		return do_without_new_nodes(remote, spent, head_will_do, err);

	if (!cod_grow_groups(remote, err))
		return false;

	return !waits || await_cluster(remote, &unfit, err);
}

bool cod_start_nodes(const struct cod_remote *remote, bool waits, struct cod_error *err)
{
	return start_nodes(remote, waits, true, err);
}

bool cod_start_cluster(const struct cod_start_request *request, struct cod_state_change *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_remote_open(&request->target, true, &remote, err))
		return false;

	struct cod_cluster *cluster = remote.cluster;
	if (cluster->source != COD_FROM_RECORD || !cod_cluster_was_launched(cluster))
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS,
		                "starting cluster %s needs a local record of it; ask an admin for an invitation ('cod "
		                "invite'), and run 'cod attach'",
		                cluster->name);

	if (!cod_refuse_during_migration(cluster, err))
		return false;

	cod_cleanup(cod_machines_clear) struct cod_machines before = { 0 };
	if (cluster->record.state == COD_CLUSTER_RUNNING && !cod_remote_list(&remote, &before, err))
		return false;

	if (!cod_start_head(&remote, NULL, err))
		return false;
	if (!start_nodes(&remote, request->waits, request->head_will_do, err))
		return false;
	if (!cod_provider_release_images(remote.provider, cluster, err))
		return false;

	ret->name = cod_copy(cluster->name);
	ret->state = request->waits ? COD_CONDITION_RUNNING : COD_CONDITION_STARTING;
	ret->was_so_already = is_all_running(cluster->spec, &before);
	return true;
}
