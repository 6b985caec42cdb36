#include "head/setup/users.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "head/setup/scrontabs.h"
#include "system/setup.h"
#include "head/setup/uids.h"
#include "head/slurm/accounting.h"

#include <pwd.h>

/* Until the boot has made this, /home may not be the one that the users are to have. */
#define BOOTED_MARK COD_MACHINE_RUN "/users-settled"
#define MOVES_CHECK_MS (10 * COD_SECOND)

static json_t *users_of(const json_t *spec)
{
	return json_object_get(spec, "users");
}

static json_t *find_user(const json_t *spec, const char *name)
{
	return cod_json_find(users_of(spec), "name", name);
}

/* A name or a uid that a user has now is no former user's. */
static void prune_former_users(json_t *spec)
{
	json_t *former = json_object_get(spec, COD_FORMER_USERS), *uid;
	const char *name;
	void *next;
	cod_json_each (user, users_of(spec))
		json_object_foreach_safe (former, next, name, uid)
			if (cod_equal(name, cod_json_text(user, "name")) ||
			    json_equal(uid, json_object_get(user, "uid")))
				json_object_del(former, name);
}

static bool settle_at_boot(struct cod_node_config *config, struct cod_error *err)
{
	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	json_auto_t *before = json_deep_copy(config->spec);
	cod_used_ids_gather(config->spec, &ids);
	if (!cod_uids_settle(config->spec, &ids, err) || !cod_setup_check_users(users_of(config->spec), err))
		return false;
	if (!cod_used_ids_store(&ids, err))
		return false;
	prune_former_users(config->spec);
	if (!json_equal(before, config->spec) && !cod_json_store(COD_HEAD_CONFIG_PATH, config->json, 0600, err))
		return false;
	return cod_setup_users(users_of(config->spec), err);
}

/* The mounts up to the last that is /home or /apps, since those may lie on earlier ones. */
static json_t *mounts_for_homes(const json_t *spec)
{
	json_t *mounts = json_deep_copy(json_object_get(spec, "mounts"));
	for (size_t i = json_array_size(mounts); i-- > 0;) {
		if (cod_matches(cod_json_text(json_array_get(mounts, i), "path"), "/home|" COD_APPS))
			break;
		json_array_remove(mounts, i);
	}
	return mounts;
}

static json_t *users_with_uids(const json_t *spec)
{
	json_t *users = json_array();
	cod_json_each (user, users_of(spec))
		if (json_object_get(user, "uid"))
			json_array_append(users, user);
	return users;
}

static bool has_new_users(const json_t *spec)
{
	cod_json_each (user, users_of(spec))
		if (!json_object_get(user, "uid") || !getpwnam(cod_json_text(user, "name")))
			return true;
	return false;
}

static bool settle_on_mounts(struct cod_host *machine, const json_t *mounts, struct cod_error *err)
{
	struct cod_node_config *config = &machine->platform.config;
	json_auto_t *known = users_with_uids(config->spec);
	if (!has_new_users(config->spec))
		return cod_setup_users(known, err);
	bool mounted = cod_setup_mounts_and_hook(machine, mounts, NULL, 0, err);
	if (!mounted && cod_json_find(mounts, "path", "/home")) {
		cod_log("%s; users who have no uid yet are made after the hook", err->message);
		return cod_setup_users(known, err);
	}
	if (!settle_at_boot(config, err))
		return false;
	/* A cloud-config runs before the mounts at every other boot. */
	if (machine->platform.has_foreign_user_data)
		cod_setup_unmount_others(mounts, NULL);
	return true;
}

bool cod_head_users_begin_boot(struct cod_host *machine, struct cod_error *err)
{
	struct cod_node_config *config = &machine->platform.config;
	json_auto_t *mounts = mounts_for_homes(config->spec);
	if (!cod_setup_reserve_uids(err))
		return false;
	if (json_array_size(mounts) == 0)
		return settle_at_boot(config, err) && cod_setup_homes(config->spec, err);

	if (!settle_on_mounts(machine, mounts, err))
		return false;
	return cod_json_find(mounts, "path", "/home") || cod_setup_homes(config->spec, err);
}

/* This also puts the accounts that the hook has made into the ledger. */
bool cod_head_users_end_boot(struct cod_host *machine, struct cod_error *err)
{
	struct cod_node_config *config = &machine->platform.config;
	if (settle_at_boot(config, err))
		return cod_setup_homes(config->spec, err) && cod_file_put(BOOTED_MARK, "", 0600, err);
	/* Whoever was made early, with a uid that turns out to be another's, must not log in. */
	if (err->kind == COD_ERROR_EXISTS)
		cod_setup_users(NULL, &(struct cod_error){ 0 });
	return false;
}

/* The launcher's spec may be an earlier one, or may not have learnt the uids yet. */
static bool carry_over(const json_t *old, json_t *wanted, struct cod_error *err)
{
	const char *name;
	json_t *uid;
	json_object_foreach (json_object_get(old, COD_FORMER_USERS), name, uid)
		cod_users_retire(wanted, name, uid);
	cod_json_each (user, users_of(old)) {
		name = cod_json_text(user, "name");
		uid = json_object_get(user, "uid");
		json_t *staying = find_user(wanted, name);
		if (!staying)
			cod_users_retire(wanted, name, uid);
		else if (!json_object_get(staying, "uid"))
			json_object_set(staying, "uid", uid);
		else if (!json_equal(uid, json_object_get(staying, "uid")))
			return cod_fail(err, COD_ERROR_EXISTS,
			                "user %s has the uid %lld, and so do their files; leave out the uid", name,
			                (long long)json_integer_value(uid));
	}
	return true;
}

/* A node's hook or cloud-config may have made accounts that the head lacks. */
static void note_accounts_of_nodes(struct cod_used_ids *ids)
{
	cod_autofree char *output = NULL;
	struct cod_command ask = { .argv = COD_ARGV("cod-head", "status") };
	if (!cod_process_run(&ask, &output, &(struct cod_error){ 0 }))
		return;
	json_auto_t *status = json_loads(output, 0, NULL);
	cod_json_each (node, json_object_get(status, "nodes")) {
		const char *id;
		json_t *name;
		json_object_foreach (json_object_get(node, "accounts"), id, name)
			cod_used_ids_note(ids, strtoll(id, NULL, 10), COD_ID_ACCOUNT, json_string_value(name) ?: "");
	}
}

static bool settle_change(const json_t *old, json_t *wanted, struct cod_used_ids *ids, struct cod_error *err)
{
	if (!cod_file_exists(BOOTED_MARK))
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "the head is still booting; run this again once it is ready");
	if (!carry_over(old, wanted, err))
		return false;
	cod_used_ids_gather(wanted, ids);
	if (has_new_users(wanted))
		note_accounts_of_nodes(ids);
	if (!cod_uids_settle(wanted, ids, err))
		return false;
	prune_former_users(wanted);
	return cod_setup_check_users(users_of(wanted), err);
}

static json_t *leavers(const json_t *old, const json_t *wanted)
{
	json_t *users = json_array();
	cod_json_each (user, users_of(old))
		if (!find_user(wanted, cod_json_text(user, "name")))
			json_array_append(users, user);
	return users;
}

/* Slurm would fail the jobs of a user who is gone. */
static bool check_leavers(const json_t *users, struct cod_error *err)
{
	cod_json_each (user, users) {
		cod_cleanup(cod_strings_free) struct cod_strings entries = { 0 };
		const char *name = cod_json_text(user, "name");
		if (getpwnam(name) && !cod_scrontab_list_idle(name, &entries, err))
			return false;
	}
	return true;
}

bool cod_head_users_check(const json_t *old, json_t *wanted, struct cod_error *err)
{
	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	json_auto_t *leaving = leavers(old, wanted);
	return check_leavers(leaving, err) && settle_change(old, wanted, &ids, err);
}

/* A spec that does not know of a user's removal is an earlier one, handed over again to undo that. */
static void take_back_removals(const json_t *old, const json_t *wanted)
{
	cod_json_each (user, users_of(wanted)) {
		const char *name = cod_json_text(user, "name");
		if (json_object_get(json_object_get(old, COD_FORMER_USERS), name) && json_object_get(user, "uid") &&
		    !json_object_get(json_object_get(wanted, COD_FORMER_USERS), name))
			cod_setup_trust_home_keys(name);
	}
}

bool cod_head_users_admit(const json_t *old, json_t *wanted, struct cod_error *err)
{
	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	json_auto_t *all = leavers(old, wanted), *as_given = json_deep_copy(wanted);
	if (!check_leavers(all, err) || !settle_change(old, wanted, &ids, err))
		return false;
	if (!cod_used_ids_store(&ids, err))
		return false;

	take_back_removals(old, as_given);
	json_array_extend(all, users_of(wanted));
	return cod_setup_users(all, err) && cod_setup_homes(wanted, err);
}

bool cod_head_users_dismiss(const json_t *old, const json_t *wanted, struct cod_error *err)
{
	json_auto_t *leaving = leavers(old, wanted);
	cod_json_each (user, leaving) {
		const char *name = cod_json_text(user, "name");
		if (getpwnam(name) && !cod_scrontab_disable(name, err))
			return false;
		if (!cod_setup_distrust_home_keys(wanted, name, err))
			return false;
	}
	return cod_setup_users(users_of(wanted), err);
}

/* The time limit is short, as the loop also exports /home to new nodes. What is cut short is done the next time. */
void cod_head_users_finish_moves(void)
{
	static int64_t next_check;
	if (cod_now_ms() < next_check || cod_interrupted())
		return;
	cod_autoclose int lock = -1;
	struct cod_error err;
	struct cod_command follow = { .argv = COD_ARGV("cod-head", "reload", "--accounts-only"),
		                      .speaks_for_itself = true,
		                      .timeout_ms = MOVES_CHECK_MS };
	bool is_due = cod_accounting_has_closed_accounts() &&
	              cod_file_lock(COD_MACHINE_STATE, "a change of the spec", 0, &lock, &err);
	if (is_due && !cod_process_run(&follow, NULL, &err))
		cod_log("%s", err.message);
	next_check = cod_now_ms() + MOVES_CHECK_MS;
}
