#include "launcher/ops/launch.h"

#include "cluster/file_users.h"
#include "cluster/layers.h"
#include "cluster/section_secrets.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "launcher/ops/bootstrap.h"
#include "launcher/ops/disk_quotas.h"
#include "launcher/ops/first_keys.h"
#include "launcher/ops/handover.h"
#include "launcher/ops/kept_homes.h"
#include "launcher/ops/old_head.h"
#include "launcher/ops/preflight.h"
#include "launcher/ops/readiness.h"
#include "launcher/ops/resize.h"
#include "launcher/ops/restore.h"
#include "launcher/ops/sync.h"
#include "launcher/ops/wait.h"

static const struct cod_field result_fields[] = {
	COD_INLINE(struct cod_launch_result, status, &cod_status_schema),
	{ 0 },
};

const struct cod_schema cod_launch_result_schema = { .size = sizeof(struct cod_launch_result),
	                                             .fields = result_fields };

static void mention_ignored_options(const struct cod_launch_request *request, const struct cod_provider *provider)
{
	if (provider->can.takes_cloud_options)
		return;

	cod_autofree char *ignored = NULL;
	for (size_t i = 0; cod_option_at(cod_provider_options(), i); i++) {
		const struct cod_option *option = cod_option_at(cod_provider_options(), i);
		/* A secret may merely be in the environment. */
		if (option->cloud_only && !option->flag.secret)
			cod_spec_mention_origins(request->spec, request->access, option, &ignored);
	}
	if (ignored)
		cod_note("Provider %s ignores these settings, which apply only to clouds: %s.", provider->name,
		         ignored);
}

static void offer_command_line(const struct cod_launch_request *request, const struct cod_preview *preview,
                               struct cod_error *err)
{
	if (!request->typed || preview->fix.count == 0)
		return;

	cod_autofree char *line = cod_launch_command_line(request->typed, &preview->fix);
	cod_error_append(err, "\nThis would pass those checks, with any secrets that you gave added again:\n  %s",
	                 line);
}

/* @spec is a copy of the request's, which the provider settles. */
static bool check(const struct cod_launch_request *request, const struct cod_provider *provider, struct cod_spec *spec,
                  enum cod_preview_purpose purpose, struct cod_preview *ret, struct cod_error *err)
{
	if (!cod_cluster_check_unused(spec->name, err))
		return false;
	if (!cod_process_need("ssh-keygen", "openssh-client", err))
		return false;

	mention_ignored_options(request, provider);
	if (!cod_check_spec_with_provider(provider, request->access, spec, purpose, ret, err)) {
		offer_command_line(request, ret, err);
		return false;
	}

	cod_disk_quotas_foresee(provider, spec, &ret->warnings);
	cod_each (warning, ret->warnings)
		cod_note("Warning: %s", *warning);
	/* Otherwise the plan lists them. */
	cod_each (finding, ret->checks)
		if (finding->verdict == COD_NOT_CHECKED && purpose == COD_PREVIEW_LAUNCH)
			cod_note("Not checked: %s: %s", finding->check, finding->detail);
	return true;
}

static bool preview_launch(const struct cod_launch_request *request, struct cod_preview *ret, struct cod_error *err)
{
	const struct cod_provider *provider;
	if (!cod_provider_of_spec(request->spec, &provider, err))
		return false;

	cod_autospec struct cod_spec *spec = cod_spec_copy(request->spec);
	return check(request, provider, spec, COD_PREVIEW_DRY_RUN, ret, err);
}

static bool check_and_ask(const struct cod_launch_request *request, const struct cod_provider *provider,
                          struct cod_spec *spec, struct cod_preview *preview, struct cod_error *err)
{
	bool asks = request->asker && provider->can.is_billed;
	if (!check(request, provider, spec, asks ? COD_PREVIEW_QUESTION : COD_PREVIEW_LAUNCH, preview, err))
		return false;
	if (!asks)
		return true;

	cod_autofree char *text = cod_launch_describe(preview);
	cod_append(&text, "The cluster is billed until you delete it");
	return cod_ask(request->asker, text, err);
}

static bool start_machines(const struct cod_remote *remote, const struct cod_image_file *image_file,
                           struct cod_error *err)
{
	if (!cod_first_keys_make(remote, err))
		return false;
	if (!cod_bootstrap_keep_package(remote->cluster, err))
		return false;
	if (!remote->provider->start(remote->cluster, image_file, err))
		return false;
	if (!cod_check_interrupt(err))
		return false;
	if (!cod_grow_groups(remote, err))
		return false;

	return cod_hand_over_first_spec(remote, err);
}

static bool await_cluster(const struct cod_remote *remote, struct cod_status *ret, struct cod_error *err)
{
	if (!cod_wait_for_nodes(remote, cod_spec_total_nodes(remote->cluster->spec), NULL, ret, err))
		return false;
	if (!ret->overview.head_is_current)
		cod_old_head_warn(remote);
	cod_disk_quotas_warn_unforeseen(remote, ret);

	if (!cod_sync(remote, err))
		return false;
	if (!cod_test_partitions(remote, ret, err))
		return false;

	ret->state = COD_CONDITION_RUNNING;
	return cod_cluster_set_state(remote->cluster, COD_CLUSTER_RUNNING, err);
}

static bool describe_booting(const struct cod_remote *remote, struct cod_status *ret, struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(remote, &machines, err))
		return false;

	cod_status_merge(remote->cluster, &machines, NULL, ret);
	ret->state = COD_CONDITION_STARTING;
	return true;
}

/* Until a launch with home-from has succeeded, deleting its cluster keeps that home again. */
static bool note_borrowed_home(struct cod_cluster *cluster, bool is_borrowed, struct cod_error *err)
{
	if (!cluster->spec->home_from)
		return true;

	cluster->record.borrows_home = is_borrowed;
	return cod_cluster_save(cluster, err);
}

static bool bring_up(const struct cod_remote *remote, const struct cod_image_file *image_file, bool waits,
                     struct cod_status *ret, struct cod_error *err)
{
	if (!note_borrowed_home(remote->cluster, true, err))
		return false;
	if (!start_machines(remote, image_file, err))
		return false;

	bool is_up = waits ? await_cluster(remote, ret, err) : describe_booting(remote, ret, err);
	if (!is_up)
		return false;

	return note_borrowed_home(remote->cluster, false, err);
}

/* A launch that took longer than backup-every has backups, of a cluster that nobody has used. */
static bool remove_own_backups(const struct cod_remote *remote, struct cod_error *err)
{
	if (!remote->cluster->spec->backup_every_s)
		return true;

	/* The launch may have failed for the very reason that there is no list. */
	const struct cod_backup_operations *operations = remote->provider->groups->backups;
	cod_cleanup(cod_backups_clear) struct cod_backups own = { 0 };
	cod_backups_list_own(operations, remote->cluster, &own, err);
	cod_each (backup, own)
		if (!operations->remove(remote->cluster, backup, err))
			return false;
	return true;
}

static bool clean_up(const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	cod_progress("Cleaning up");
	cluster->keeps_home = cluster->spec->home_from;
	if (cluster->keeps_home) {
		cod_kept_homes_note(remote, err);
		/* A head that is removed while it runs may leave the kept volume half written. */
		remote->provider->stop(cluster, err);
	}

	if (!remote->provider->destroy(cluster, err))
		return false;
	if (!remove_own_backups(remote, err))
		return false;
	return cod_cluster_forget(cluster, err);
}

static void mention_billed_machines(const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_error ignored;
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!remote->provider->can.is_billed || !cod_remote_list(remote, &machines, &ignored))
		return;

	cod_each (machine, machines)
		cod_error_append(err, "%s%s", machine == machines.items ? "\nThese machines are billed: " : ", ",
		                 machine->instance);
}

/* Adds to @err what became of the cluster. */
static void give_up(const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	struct cod_error cleanup;
	cod_interrupt_forget();
	if (cluster->spec->on_error == COD_ON_ERROR_CLEANUP) {
		if (clean_up(remote, &cleanup)) {
			if (err->kind == COD_ERROR_INTERRUPTED)
				cod_error_append(err, "; nothing of cluster %s is left", cluster->name);
			return;
		}
		cod_error_append(err, "\nCleaning up failed too: %s", cleanup.message);
	}

	cod_cluster_set_state(cluster, COD_CLUSTER_FAILED, &cleanup);
	mention_billed_machines(remote, err);
	cod_error_append(err,
	                 "\nCluster %s was kept: look at it with 'cod status %s', and remove it with 'cod delete %s'.",
	                 cluster->name, cluster->name, cluster->name);
}

/* If @err is a lack of capacity, removes the cluster so that it can be made in @zone, which may be NULL. */
static bool leave_zone(struct cod_remote *remote, const char *zone, const struct cod_error *err)
{
	if (!zone || err->kind != COD_ERROR_CAPACITY)
		return false;
	if (remote->cluster->spec->on_error != COD_ON_ERROR_CLEANUP)
		return false;

	cod_note("Trying zone %s, after this: %s", zone, err->message);
	if (!clean_up(remote, &(struct cod_error){ 0 }))
		return false;

	cod_remote_close(remote);
	return true;
}

static bool create_in_some_zone(const struct cod_launch_request *request, struct cod_spec *spec,
                                const struct cod_strings *other_zones, const struct cod_image_file *image_file,
                                struct cod_remote *remote, struct cod_status *ret, struct cod_error *err)
{
	for (const char *const *next_zone = cod_strings_argv(other_zones);; next_zone++) {
		if (!cod_cluster_create(spec, COD_CLUSTER_STARTING, &remote->cluster, err))
			return false;
		cod_remote_use_access(remote, request->access);

		if (bring_up(remote, image_file, request->waits, ret, err))
			return true;
		if (!leave_zone(remote, *next_zone, err)) {
			give_up(remote, err);
			return false;
		}
		cod_set_text(&spec->location.zone, *next_zone);
	}
}

static bool launch(const struct cod_launch_request *request, struct cod_launch_result *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_provider_of_spec(request->spec, &remote.provider, err))
		return false;

	cod_autospec struct cod_spec *spec = cod_spec_copy(request->spec);
	cod_auto(cod_preview, preview);
	if (!check_and_ask(request, remote.provider, spec, &preview, err))
		return false;

	int64_t began = cod_now_ms();
	cod_file_users_note(spec);
	cod_autoimagefile struct cod_image_file *image_file = NULL;
	if (!cod_image_provide(remote.provider, spec, &image_file, err))
		return false;

	if (!create_in_some_zone(request, spec, &preview.other_zones, image_file, &remote, &ret->status, err))
		return false;

	cod_kept_homes_forget(remote.cluster->spec->derived.home_owner);
	cod_restore_describe(&remote, request->waits);
	ret->nodes = cod_spec_total_nodes(remote.cluster->spec);
	ret->elapsed_ms = cod_now_ms() - began;
	return true;
}

/* A request with its own spec and access, which suit the backup that it names. */
struct settled_request {
	struct cod_launch_request request;
	struct cod_spec *spec;
	struct cod_access access;
};

static void settled_request_free(struct settled_request *self)
{
	cod_spec_freep(&self->spec);
	cod_access_clear(&self->access);
}

static bool settle(const struct cod_launch_request *request, bool is_dry_run, struct settled_request *ret,
                   struct cod_error *err)
{
	if (!cod_section_secrets_check(request->spec, err))
		return false;

	ret->spec = cod_spec_copy(request->spec);
	cod_schema_copy(&cod_access_schema, request->access, &ret->access);
	ret->request = *request;
	ret->request.spec = ret->spec;
	ret->request.access = &ret->access;
	return cod_restore_settle(ret->spec, &ret->access, is_dry_run, err);
}

bool cod_launch_preview(const struct cod_launch_request *request, struct cod_preview *ret, struct cod_error *err)
{
	cod_cleanup(settled_request_free) struct settled_request settled = { 0 };
	if (!settle(request, true, &settled, err))
		return false;

	return preview_launch(&settled.request, ret, err);
}

bool cod_launch_cluster(const struct cod_launch_request *request, struct cod_launch_result *ret, struct cod_error *err)
{
	cod_cleanup(settled_request_free) struct settled_request settled = { 0 };
	if (!settle(request, false, &settled, err))
		return false;

	return launch(&settled.request, ret, err);
}
