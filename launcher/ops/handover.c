#include "launcher/ops/handover.h"

#include "cluster/node_config.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/map.h"
#include "common/progress.h"
#include "launcher/ops/bootstrap.h"
#include "launcher/ops/head_call.h"

/* Sends @request, with the head's part of @spec in it. @ret_uids may be NULL. */
static bool apply(const struct cod_remote *remote, const struct cod_spec *spec, struct cod_apply_request request,
                  struct cod_uids *ret_uids, struct cod_error *err)
{
	cod_autospec struct cod_spec *for_head = cod_spec_for_head(spec);
	request.spec = for_head;
	return cod_head_call(remote, &cod_route_apply, &request, ret_uids, err);
}

bool cod_try_spec(const struct cod_remote *remote, const struct cod_spec *spec, struct cod_error *err)
{
	return apply(remote, spec, (struct cod_apply_request){ .mode = COD_APPLY_TRY }, NULL, err);
}

bool cod_repair_head(const struct cod_remote *remote, const struct cod_spec *spec, struct cod_error *err)
{
	return apply(remote, spec, (struct cod_apply_request){ .mode = COD_APPLY_REPAIR }, NULL, err);
}

static bool lacks_uids(const struct cod_spec *spec)
{
	cod_each (user, spec->users)
		if (!user->uid)
			return true;
	return false;
}

static void take_user_uids(const struct cod_uids *uids, struct cod_spec *spec)
{
	cod_automap struct cod_map by_name = { 0 };
	cod_map_index(&by_name, uids->users, name);
	cod_each (user, spec->users) {
		const struct cod_named_number *uid = cod_map_get(&by_name, user->name);
		if (uid && uid->value)
			user->uid = uid->value;
	}
}

static void take_former_users(struct cod_uids *uids, struct cod_spec *spec)
{
	cod_named_numbers_free(&spec->derived.former_users);
	spec->derived.former_users = uids->former_users;
	uids->former_users = (struct cod_named_numbers){ 0 };
}

static bool hand_over(const struct cod_remote *remote, struct cod_apply_request request, struct cod_error *err)
{
	struct cod_spec *spec = remote->cluster->spec;
	cod_auto(cod_uids, uids);
	if (!apply(remote, spec, request, &uids, err))
		return false;

	if (lacks_uids(spec) || spec->derived.former_users.count > 0) {
		take_user_uids(&uids, spec);
		take_former_users(&uids, spec);
	}
	return true;
}

bool cod_hand_over_spec(const struct cod_remote *remote, struct cod_error *err)
{
	return hand_over(remote, (struct cod_apply_request){ .mode = COD_APPLY_ALL }, err);
}

bool cod_hand_over_users(const struct cod_remote *remote, const struct cod_restated_user *restated,
                         struct cod_error *err)
{
	return hand_over(remote, (struct cod_apply_request){ .mode = COD_APPLY_USERS_ONLY, .restated = *restated },
	                 err);
}

/* A command that only reads does not wait for the lock, and leaves a record that another has changed meanwhile. */
static void save_if_free(const struct cod_cluster *cluster, const struct cod_record *as_read)
{
	struct cod_error ignored;
	cod_autoclose int lock = -1;
	cod_autofree char *folder = cod_cluster_path(cluster, ".");
	if (!cod_file_lock(folder, "the record", 0, &lock, &ignored))
		return;

	cod_autocluster struct cod_cluster *fresh = NULL;
	if (!cod_cluster_open(cluster->name, false, &fresh, &ignored))
		return;

	if (cod_schema_equal(&cod_record_schema, &fresh->record, as_read))
		cod_cluster_save(cluster, &ignored);
}

void cod_learn_uids(const struct cod_remote *remote)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!lacks_uids(cluster->spec) || cluster->record.state == COD_CLUSTER_STOPPED)
		return;

	struct cod_error ignored;
	cod_auto(cod_uids, uids);
	if (!cod_head_call(remote, &cod_route_uids, NULL, &uids, &ignored))
		return;

	cod_auto(cod_record, as_read);
	cod_schema_copy(&cod_record_schema, &cluster->record, &as_read);
	take_user_uids(&uids, cluster->spec);
	if (uids.former_users.count > 0)
		take_former_users(&uids, cluster->spec);

	if (cluster->lock < 0)
		save_if_free(cluster, &as_read);
	else
		cod_cluster_save(cluster, &ignored);
}

static bool send_first_spec(const struct cod_remote *remote, struct cod_error *err)
{
	return apply(remote, remote->cluster->spec, (struct cod_apply_request){ .mode = COD_APPLY_IF_AWAITED }, NULL,
	             err);
}

/* Calls @send until the head has booted far enough to take @what. */
static bool keep_sending(const struct cod_remote *remote, const char *what,
                         bool (*send)(const struct cod_remote *remote, struct cod_error *err), struct cod_error *err)
{
	struct cod_backoff backoff = { 20, 2 * COD_SECOND };
	int64_t deadline = cod_now_ms() + cod_remote_boot_timeout_ms(remote, 0);
	int64_t console_read_at = 0;
	while (!send(remote, err)) {
		if (!cod_check_interrupt(err))
			return false;
		if (cod_now_ms() >= deadline)
			return cod_fail_within(err, "cannot hand the head %s", what);
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);

		const struct cod_machine *head = remote->cluster->record.head;
		if (head && !cod_bootstrap_check_console(remote, head->instance, head->instance, &console_read_at, err))
			return false;
		cod_progress("Waiting for the head, to hand it %s", what);
	}
	return true;
}

bool cod_hand_over_first_spec(const struct cod_remote *remote, struct cod_error *err)
{
	const struct cod_spec *spec = remote->cluster->spec;
	bool awaits_package = spec->stock && !spec->package_url;
	if (awaits_package && !keep_sending(remote, "cod's package", cod_bootstrap_send_package, err))
		return false;

	if (!cod_spec_travels_apart(remote->cluster))
		return true;
	return keep_sending(remote, "its users and files", send_first_spec, err);
}
