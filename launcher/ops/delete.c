#include "launcher/ops/delete.h"

#include "common/progress.h"
#include "launcher/ops/kept_backups.h"
#include "launcher/ops/kept_homes.h"
#include "launcher/ops/sync.h"

bool cod_delete_kept_home(const struct cod_delete_request *request, struct cod_state_change *ret, struct cod_error *err)
{
	const struct cod_access *access = cod_target_access(&request->target);
	cod_cleanup(cod_kept_homes_clear) struct cod_kept_homes kept = { 0 };
	if (!cod_kept_homes_list(request->target.cloud, access, &kept, err))
		return false;

	struct cod_home *home;
	if (!cod_homes_choose(&kept.homes, request->target.name, &home, err))
		return false;

	cod_autofree char *warning =
		cod_format("This erases the /home, /apps and job history that were kept from cluster %s", home->name);
	if (!cod_ask(request->asker, warning, err))
		return false;
	if (!cod_kept_homes_erase(&kept, home, access, err))
		return false;

	*ret = (struct cod_state_change){ .name = cod_copy(home->name), .state = COD_CONDITION_DELETED };
	return true;
}

/* Adds to the failure to open a cluster. */
static void mention_kept_home(const struct cod_target *target, struct cod_error *err)
{
	bool is_gone = err->kind == COD_ERROR_NOT_FOUND || err->kind == COD_ERROR_STALE || err->kind == COD_ERROR_USAGE;
	if (!target->name || !is_gone)
		return;

	struct cod_error ignored;
	cod_cleanup(cod_kept_homes_clear) struct cod_kept_homes kept = { 0 };
	if (!cod_kept_homes_list(target->cloud, cod_target_access(target), &kept, &ignored))
		return;

	cod_each (home, kept.homes) {
		if (!cod_equal(home->name, target->name) && !cod_equal(home->owner, target->name))
			continue;
		cod_error_append(err, "\nIts /home and /apps are kept; to erase those, run: cod delete %s --erase-home",
		                 target->name);
		return;
	}
}

static bool forget_unlaunched(const struct cod_delete_request *request, struct cod_cluster *cluster,
                              struct cod_error *err)
{
	if (request->keeps_home)
		return cod_fail_usage(
			err, "cod did not launch cluster %s, and leaves its disks alone; leave out --keep-home",
			cluster->name);

	cod_autofree char *warning =
		cod_format("cod did not launch cluster %s, so this erases only its local record and keys, including "
	                   "the admin's SSH key. Its machines keep running, and are billed, until you remove them",
	                   cluster->name);
	if (!cod_ask(request->asker, warning, err))
		return false;

	return cod_cluster_forget(cluster, err);
}

static bool forget(const struct cod_delete_request *request, const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!remote->provider->can.is_remote || cluster->source != COD_FROM_RECORD)
		return cod_fail_usage(err, "--forget is for the local record of a cluster on a cloud; leave it out");

	cod_autofree char *warning = cod_format(
		"This erases only the local record and keys of cluster %s. Whatever is left of it stays billed, until "
		"'cod delete %s --provider %s%s%s' removes it",
		cluster->name, cluster->token.id, remote->provider->name,
		cluster->spec->location.region ? " --region " : "", cluster->spec->location.region ?: "");
	if (!cod_ask(request->asker, warning, err))
		return false;

	return cod_cluster_forget(cluster, err);
}

/* A delete that was cut short goes on keeping the home, and a launch that failed gives back the one that it took. */
static bool must_keep_home(const struct cod_cluster *cluster)
{
	if (cluster->record.keeps_home || cluster->record.borrows_home)
		return true;
	return cluster->record.state == COD_CLUSTER_FAILED && cluster->spec->home_from;
}

static bool check_home_can_be_kept(const struct cod_remote *remote, struct cod_error *err)
{
	bool can_keep;
	if (!cod_provider_can_keep_home(remote->provider, remote->cluster, &can_keep, err))
		return false;
	if (!can_keep)
		return cod_fail_usage(
			err,
			"cluster %s has no separate volume for /home that could be kept; save your files with 'cod cp'",
			remote->cluster->name);
	return true;
}

static bool prepare_to_keep_home(const struct cod_remote *remote, struct cod_error *err)
{
	if (!cod_cluster_note_keeps_home(remote->cluster, err))
		return false;
	if (!cod_kept_homes_note(remote, err))
		return false;

	/* Stopping first has every machine write out what it holds. */
	if (remote->provider->stop(remote->cluster, err))
		return true;
	if (err->kind == COD_ERROR_NOT_FOUND)
		return true;

	/* With the head off the volume is whole, and a node that is stuck need not keep the rest on the bill. */
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!remote->provider->can.is_billed || !cod_remote_list(remote, &machines, &(struct cod_error){ 0 }))
		return false;
	return !cod_has_running_head(&machines);
}

static bool confirm(const struct cod_delete_request *request, const struct cod_remote *remote, struct cod_error *err)
{
	const struct cod_cluster *cluster = remote->cluster;
	cod_autofree char *warning = cod_format("Deleting cluster %s ends its jobs", cluster->name);
	if (cluster->keeps_home)
		cod_append(&warning, "; /home and /apps are kept, with its job history");
	else
		cod_append(&warning, " and erases its /home, /apps%s and accounting (--keep-home keeps them)",
		           cod_spec_owns_projects_folder(cluster->spec) ? ", " COD_PROJECTS_FOLDER : "");

	if (!cod_kept_backups_foretell(remote, &warning, err))
		return false;
	return cod_ask(request->asker, warning, err);
}

static bool destroy(const struct cod_delete_request *request, const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	cod_sync_if_possible(remote);
	bool must_keep = must_keep_home(cluster);
	if (request->keeps_home && !must_keep && !check_home_can_be_kept(remote, err))
		return false;
	cluster->keeps_home = request->keeps_home || must_keep;

	if (!confirm(request, remote, err))
		return false;

	/* Without a record, nothing would lead a second run to the backups once the machines have gone. */
	if (cluster->source == COD_FROM_TAGS && !cod_kept_backups_prune(remote, err))
		return false;
	if (cluster->keeps_home && !prepare_to_keep_home(remote, err))
		return false;
	if (!remote->provider->destroy(cluster, err))
		return false;
	if (!cod_kept_backups_settle(remote, err)) {
		cod_error_append(
			err, "\nIts machines have been deleted; to deal with its backups, run 'cod delete %s' again.",
			cluster->name);
		return false;
	}
	if (!cod_cluster_forget(cluster, err))
		return false;

	if (cluster->keeps_home)
		cod_note("Give its files and job history to a new cluster with 'cod-launch --home-from %s', or erase "
		         "them with 'cod delete %s --erase-home'.%s",
		         cluster->name, cluster->name,
		         remote->provider->can.is_billed ? " The volume is billed until then." : "");
	return true;
}

bool cod_delete_cluster(const struct cod_delete_request *request, struct cod_state_change *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_remote_open_even_damaged(&request->target, true, &remote, err)) {
		mention_kept_home(&request->target, err);
		return false;
	}

	bool is_deleted;
	if (!cod_cluster_was_launched(remote.cluster))
		is_deleted = forget_unlaunched(request, remote.cluster, err);
	else if (request->only_forgets)
		is_deleted = forget(request, &remote, err);
	else
		is_deleted = destroy(request, &remote, err);
	if (!is_deleted)
		return false;

	*ret = (struct cod_state_change){ .name = cod_copy(remote.cluster->name), .state = COD_CONDITION_DELETED };
	return true;
}
