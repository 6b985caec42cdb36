#include "launcher/ops/update.h"

#include "launcher/ops/guard.h"
#include "launcher/ops/handover.h"
#include "launcher/ops/head_call.h"
#include "launcher/ops/head_update.h"
#include "launcher/ops/resize.h"
#include "launcher/ops/sync.h"

struct cod_diff_rules cod_update_rules(const struct cod_remote *remote)
{
	const struct cod_capabilities *can = &remote->provider->can;
	const struct cod_definition *definition = &remote->cluster->record.definition;
	/* A size that the cloud has refused can be taken back. */
	const struct cod_spec *proven = definition->spec_before_update ?: definition->spec;
	return (struct cod_diff_rules){
		.heeds_cloud_options = can->takes_cloud_options,
		.head_identity_is_fixed = can->head_identity_is_fixed,
		.least_home_size_gb = proven->home_size_gb,
	};
}

static bool list_instances(const struct cod_remote *remote, const char *group, struct cod_strings *instances,
                           struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(remote, &machines, err))
		return false;

	cod_each (machine, machines)
		if (cod_equal(machine->group, group))
			cod_strings_add(instances, machine->instance);
	return true;
}

static bool empty_groups(const struct cod_remote *remote, const struct cod_groups *groups, struct cod_error *err)
{
	if (groups->count == 0)
		return true;

	/* It is never dismissed, since growth is to go on afterwards however this ends. */
	cod_autoguard struct cod_guard guard;
	cod_guard_start(remote, &guard);
	if (!cod_pause_growth(remote, true, err))
		return false;

	cod_autostrings struct cod_strings instances = { 0 };
	cod_each (group, *groups)
		if (!list_instances(remote, group->name, &instances, err))
			return false;

	cod_autofree char *busy = NULL;
	if (!cod_retire(remote, &instances, &busy, err))
		return false;
	if (*busy)
		return cod_fail(err, COD_ERROR_BUSY, "jobs have just started on %s; nothing was changed", busy);

	return cod_remove_machines(remote, &instances, err);
}

bool cod_update_begin(const struct cod_remote *remote, const struct cod_spec *wanted, const struct cod_diff *diff,
                      struct cod_error *err)
{
	if (!cod_try_spec(remote, wanted, err))
		return false;
	if (!empty_groups(remote, &diff->leaving, err))
		return false;

	struct cod_cluster *cluster = remote->cluster;
	if (!cluster->record.definition.update)
		cluster->record.definition.update = cod_new(1, sizeof(struct cod_pending_update));

	struct cod_pending_update *pending = cluster->record.definition.update;
	cod_pending_update_add(pending, diff);
	cod_head_update_note(remote, wanted);
	if (!cod_equal(wanted->image ?: "", cluster->spec->image ?: "")) {
		cod_definition_pin_head_image(&cluster->record.definition);
		pending->changes_image = true;
	}

	cod_cluster_set_spec(cluster, cod_spec_copy(wanted));
	return cod_sync_save(remote, err);
}

/* The provider's start() makes what is missing, such as a new group, and leaves the rest. */
bool cod_update_change_provider(const struct cod_remote *remote, const struct cod_image_file *image_file,
                                struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	struct cod_pending_update *pending = cluster->record.definition.update;
	if (pending->changes_image)
		cod_set_text(&cluster->record.definition.image_id, NULL);

	if (!remote->provider->start(cluster, image_file, err))
		return false;
	if (!remote->provider->update_templates(cluster, err))
		return false;
	pending->changes_image = false;

	/* The volume cannot shrink, so a rollback leaves it as large as it now is. */
	struct cod_spec *earlier = cluster->record.definition.spec_before_update;
	if (earlier && remote->provider->can.takes_cloud_options)
		earlier->home_size_gb = cluster->spec->home_size_gb;

	/* The list is read only now, so that every machine which it lacks has been made from the new templates. */
	if (pending->replaced.count > 0) {
		cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
		if (!cod_remote_list(remote, &machines, err))
			return false;
		cod_pending_update_outdate(pending, &machines);
	}

	return cod_sync_save(remote, err);
}

static bool remove_group(const struct cod_remote *remote, const struct cod_group *group, struct cod_error *err)
{
	cod_autostrings struct cod_strings stragglers = { 0 };
	if (!list_instances(remote, group->name, &stragglers, err))
		return false;
	if (!cod_remove_machines(remote, &stragglers, err))
		return false;

	if (!remote->provider->remove_group)
		return true;
	return remote->provider->remove_group(remote->cluster, group, err);
}

bool cod_update_remove_groups(const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_pending_update *pending = remote->cluster->record.definition.update;
	cod_each (group, pending->leaving) {
		/* A later update, or a rollback, may have brought it back. */
		if (cod_spec_group(remote->cluster->spec, group->name))
			continue;
		if (!remove_group(remote, group, err))
			return false;
	}

	cod_schema_clear_list(&cod_group_schema, &pending->leaving);
	return cod_sync_save(remote, err);
}

static bool ask_head(const struct cod_remote *remote, struct cod_resize_reply *ret, struct cod_error *err)
{
	cod_auto(cod_resize_request, request);
	cod_pending_update_request(remote->cluster->record.definition.update, remote->cluster->spec, &request);

	bool may_lose_machines = request.leaving.count > 0 || request.shrink_to.count > 0;
	if (may_lose_machines && !cod_remote_list(remote, &request.machines, err))
		return false;

	/* If Slurm is slow to follow, the nodes count as draining, and the next round looks at them again. */
	return cod_head_ask(remote, &cod_route_resize, &request, ret, err);
}

bool cod_update_replace_drained(const struct cod_remote *remote, bool may_grow, size_t *ret_left, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	cod_auto(cod_resize_reply, reply);
	if (!ask_head(remote, &reply, err))
		return false;

	cod_pending_update_note_choice(cluster->record.definition.update, &reply);
	if (reply.remove.count > 0 && !cod_sync_save(remote, err))
		return false;
	if (!cod_remove_machines(remote, &reply.remove, err))
		return false;

	cod_each (size, reply.grow)
		if (may_grow && !remote->provider->groups->grow(cluster, size->name, size->value, err))
			return false;

	cod_pending_update_note_done(cluster->record.definition.update, &reply);
	*ret_left = reply.draining.count;
	if (*ret_left == 0)
		cod_schema_free(&cod_pending_update_schema, cod_take(cluster->record.definition.update));

	return cod_sync_save(remote, err);
}
