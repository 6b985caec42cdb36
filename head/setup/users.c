#include "head/setup/users.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/map.h"
#include "common/process.h"
#include "head/api/daemon.h"
#include "head/setup/uids.h"
#include "head/slurm/accounting.h"
#include "head/slurm/accountless_jobs.h"
#include "head/slurm/queue.h"
#include "head/slurm/scrontabs.h"
#include "system/setup.h"

#include <pwd.h>

/* Until the boot has made this, /home may not be the one that the users are to have. */
#define BOOTED_MARK COD_MACHINE_RUN "/users-settled"
#define MOVES_CHECK_MS (10 * COD_SECOND)

/* A name or a uid that a user has now is no former user's. */
static void prune_former_users(struct cod_spec *spec)
{
	cod_automap struct cod_map by_name = { 0 };
	cod_map_index(&by_name, spec->users, name);

	cod_autofree bool *is_taken = cod_new(COD_LAST_UID + 1, sizeof(bool));
	cod_each (user, spec->users)
		is_taken[user->uid] = true;

	struct cod_named_numbers *former = &spec->derived.former_users;
	size_t kept = 0;
	cod_each (user, *former) {
		bool uid_is_taken = user->value > 0 && user->value <= COD_LAST_UID && is_taken[user->value];
		if (uid_is_taken || cod_map_get(&by_name, user->name))
			free(user->name);
		else
			former->items[kept++] = *user;
	}
	former->count = kept;
}

static bool settle_at_boot(struct cod_node_config *config, struct cod_error *err)
{
	struct cod_spec *spec = config->spec;
	cod_autospec struct cod_spec *before = cod_spec_copy(spec);
	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	cod_used_ids_gather(spec, &ids);
	if (!cod_uids_settle(spec, &ids, err))
		return false;

	if (!cod_setup_check_users(&spec->users, err))
		return false;

	if (!cod_used_ids_store(&ids, err))
		return false;

	prune_former_users(spec);
	if (!cod_spec_equal(before, spec) && !cod_node_config_store(config, COD_HEAD_CONFIG_PATH, err))
		return false;

	return cod_setup_users(&spec->users, err);
}

/* The mounts up to the last that is /home or /apps, since those may lie on earlier ones. It borrows them. */
static struct cod_mounts mounts_for_homes(const struct cod_spec *spec)
{
	struct cod_mounts mounts = spec->mounts;
	while (mounts.count > 0 && !cod_matches(mounts.items[mounts.count - 1].path, "/home|" COD_APPS))
		mounts.count--;
	return mounts;
}

static bool make_users_with_uids(const struct cod_spec *spec, struct cod_error *err)
{
	cod_cleanup(cod_users_clear) struct cod_users users = { 0 };
	cod_each (user, spec->users)
		if (user->uid)
			cod_users_add(&users, user);
	return cod_setup_users(&users, err);
}

static bool has_new_users(const struct cod_spec *spec)
{
	cod_each (user, spec->users)
		if (!user->uid || !getpwnam(user->name))
			return true;
	return false;
}

static bool settle_on_mounts(struct cod_host *host, const struct cod_mounts *mounts, struct cod_error *err)
{
	struct cod_node_config *config = &host->platform.config;
	if (!has_new_users(config->spec))
		return make_users_with_uids(config->spec, err);

	bool mounted = cod_setup_mounts_and_hook(host, mounts, NULL, 0, err);
	if (!mounted && cod_mounts_find(mounts, "/home")) {
		cod_log("%s; users who have no uid yet are made after the hook", err->message);
		return make_users_with_uids(config->spec, err);
	}

	if (!settle_at_boot(config, err))
		return false;

	/* A cloud-config runs before the mounts at every other boot, so it does at this one too. */
	if (host->platform.has_foreign_user_data)
		cod_setup_unmount_others(mounts, &(struct cod_mounts){ 0 });
	return true;
}

bool cod_head_users_begin_boot(struct cod_host *host, struct cod_error *err)
{
	struct cod_node_config *config = &host->platform.config;
	if (!cod_setup_reserve_uids(err))
		return false;

	struct cod_mounts mounts = mounts_for_homes(config->spec);
	bool settled = mounts.count == 0 ? settle_at_boot(config, err) : settle_on_mounts(host, &mounts, err);
	if (!settled)
		return false;

	if (cod_mounts_find(&mounts, "/home"))
		return true;
	return cod_setup_homes(config->spec, err);
}

/* This also puts the accounts that the hook has made into the history of used ids. */
bool cod_head_users_end_boot(struct cod_host *host, struct cod_error *err)
{
	struct cod_node_config *config = &host->platform.config;
	if (!settle_at_boot(config, err)) {
		/* Whoever was made early, with a uid that turns out to be another's, must not log in. */
		if (err->kind == COD_ERROR_EXISTS)
			cod_setup_users(&(struct cod_users){ 0 }, &(struct cod_error){ 0 });
		return false;
	}

	if (!cod_setup_homes(config->spec, err))
		return false;

	return cod_file_put(BOOTED_MARK, "", 0600, err);
}

/* The launcher's spec may be an earlier one, or may not have learnt the uids yet. */
static bool carry_over(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err)
{
	cod_each (former, old->derived.former_users)
		cod_named_numbers_set(&wanted->derived.former_users, former->name, former->value);

	cod_automap struct cod_map by_name = { 0 };
	cod_map_index(&by_name, wanted->users, name);
	cod_each (user, old->users) {
		struct cod_user *staying = cod_map_get(&by_name, user->name);
		if (!staying) {
			if (user->uid)
				cod_named_numbers_set(&wanted->derived.former_users, user->name, user->uid);
		} else if (!staying->uid) {
			staying->uid = user->uid;
		} else if (staying->uid != user->uid) {
			return cod_fail(err, COD_ERROR_EXISTS,
			                "user %s already has the uid %lld, which owns their files; leave out the uid",
			                user->name, (long long)user->uid);
		}
	}
	return true;
}

void cod_head_users_note_accounts_of_nodes(struct cod_used_ids *ids)
{
	cod_auto(cod_head_status, status);
	if (!cod_daemon_read_status(&status, &(struct cod_error){ 0 }))
		return;

	cod_each (node, status.nodes)
		cod_each (account, node->accounts)
			cod_used_ids_note(ids, strtoll(account->key, NULL, 10), COD_ID_ACCOUNT, account->value);
}

static bool settle_change(const struct cod_spec *old, struct cod_spec *wanted, struct cod_used_ids *ids,
                          struct cod_error *err)
{
	if (!cod_file_exists(BOOTED_MARK))
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "the head is still booting; run this again once it is ready");

	if (!carry_over(old, wanted, err))
		return false;

	cod_used_ids_gather(wanted, ids);
	if (has_new_users(wanted))
		cod_head_users_note_accounts_of_nodes(ids);
	if (!cod_uids_settle(wanted, ids, err))
		return false;

	prune_former_users(wanted);
	return cod_setup_check_users(&wanted->users, err);
}

static struct cod_users leavers(const struct cod_spec *old, const struct cod_spec *wanted)
{
	cod_automap struct cod_map staying = { 0 };
	cod_map_index(&staying, wanted->users, name);

	struct cod_users users = { 0 };
	cod_each (user, old->users)
		if (!cod_map_get(&staying, user->name))
			cod_users_add(&users, user);
	return users;
}

/* Slurm would fail the jobs of a user who is gone. */
static bool check_leavers(const struct cod_spec *old, const struct cod_spec *wanted, struct cod_error *err)
{
	cod_cleanup(cod_users_clear) struct cod_users leaving = leavers(old, wanted);
	cod_automap struct cod_map with_jobs = { 0 };
	if (leaving.count > 0 && !cod_slurm_list_job_owners(&with_jobs, err))
		return false;

	cod_each (user, leaving) {
		cod_autostrings struct cod_strings entries = { 0 };
		if (cod_map_get(&with_jobs, user->name) && !cod_scrontab_list_idle(user->name, &entries, err))
			return false;
	}
	return true;
}

bool cod_head_users_check(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err)
{
	if (!check_leavers(old, wanted, err))
		return false;

	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	return settle_change(old, wanted, &ids, err);
}

/* A spec that does not know of a user's removal is an earlier one, handed over again to undo that. */
static void take_back_removals(const struct cod_spec *old, const struct cod_spec *wanted)
{
	cod_automap struct cod_map by_name = { 0 };
	cod_map_index(&by_name, wanted->users, name);
	cod_each (former, old->derived.former_users) {
		const struct cod_user *user = cod_map_get(&by_name, former->name);
		if (user && user->uid && !cod_named_numbers_find(&wanted->derived.former_users, user->name))
			cod_setup_trust_home_keys(user->name);
	}
}

bool cod_head_users_admit(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err)
{
	if (!check_leavers(old, wanted, err))
		return false;

	cod_autospec struct cod_spec *as_given = cod_spec_copy(wanted);
	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	if (!settle_change(old, wanted, &ids, err))
		return false;

	if (!cod_used_ids_store(&ids, err))
		return false;
	take_back_removals(old, as_given);

	cod_cleanup(cod_users_clear) struct cod_users all = leavers(old, wanted);
	cod_each (user, wanted->users)
		cod_users_add(&all, user);
	if (!cod_setup_users(&all, err))
		return false;

	return cod_setup_homes(wanted, err);
}

bool cod_head_users_dismiss(const struct cod_spec *old, const struct cod_spec *wanted, struct cod_error *err)
{
	cod_cleanup(cod_users_clear) struct cod_users leaving = leavers(old, wanted);
	cod_automap struct cod_map with_jobs = { 0 };
	if (leaving.count > 0 && !cod_slurm_list_job_owners(&with_jobs, err))
		return false;

	cod_each (user, leaving) {
		if (cod_map_get(&with_jobs, user->name) && !cod_scrontab_disable(user->name, err))
			return false;

		if (!cod_setup_distrust_home_keys(wanted, user->name, err))
			return false;
	}
	return cod_setup_users(&wanted->users, err);
}

static void follow_accounts_if_free(void)
{
	cod_autoclose int lock = -1;
	struct cod_error err;
	if (!cod_file_lock(COD_MACHINE_STATE, "a change of settings", 0, &lock, &err))
		return;

	/* The time limit is short, as the loop also exports /home to new nodes. The next time does what is left. */
	struct cod_command follow = { .argv = COD_ARGV("cod-head", "reload", "--accounts-only"),
		                      .speaks_for_itself = true,
		                      .timeout_ms = MOVES_CHECK_MS };
	if (!cod_process_run(&follow, NULL, &err))
		cod_log("%s", err.message);
}

void cod_head_users_finish_moves(void)
{
	static int64_t next_check;
	if (cod_now_ms() < next_check || cod_interrupted())
		return;

	if (cod_accounting_has_closed_accounts() || cod_accountless_jobs_may_remain())
		follow_accounts_if_free();
	next_check = cod_now_ms() + MOVES_CHECK_MS;
}
