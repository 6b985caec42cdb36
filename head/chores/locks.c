#include "head/chores/locks.h"

#include "cluster/node_config.h"
#include "common/clock.h"
#include "common/crypto.h"
#include "common/log.h"
#include "head/setup/reload.h"
#include "head/slurm/locked_jobs.h"
#include "head/slurm/locked_scrontabs.h"
#include "system/setup.h"
#include "system/user_entries.h"

/* The SHA-256 of the names of those who had expired when the machines were last told. */
#define EXPIRED_PATH COD_MACHINE_RUN "/expired-users"
#define LOCK_WAIT_MS (15 * COD_MINUTE)

static bool is_wanted(const struct cod_spec *spec)
{
	cod_each (user, spec->users)
		if (cod_user_is_locked(user))
			return true;
	return cod_file_exists(COD_LOCKS_FOLDER);
}

/* A change of settings does this itself, but nothing changes in them when a user's last day passes. */
static bool shut_out_expired(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autofree char *names = cod_copy("");
	cod_each (user, spec->users)
		if (cod_user_has_expired(user))
			cod_append(&names, "%s\n", user->name);
	if (!*names)
		return cod_tree_remove(EXPIRED_PATH, err);

	char digest[COD_SHA256_HEX];
	cod_sha256(names, strlen(names), digest);
	cod_autofree char *last = cod_file_text(EXPIRED_PATH);
	if (cod_equal(last, digest))
		return true;

	if (!spec->derived.head_is_existing && !cod_setup_users(&spec->users, err))
		return false;
	if (!cod_reload(false, err))
		return false;
	return cod_file_put(EXPIRED_PATH, digest, 0600, err);
}

/* A table that cannot be taken shows as a job that cannot be held, once the others have been. */
static bool take_scrontabs(const struct cod_map *locked, struct cod_error *err)
{
	cod_autostrings struct cod_strings users = { 0 };
	if (!cod_locked_jobs_list_active_users(locked, &users, err))
		return false;

	cod_each (user, users)
		if (!cod_locked_scrontab_take(COD_LOCKS_FOLDER, *user, err))
			cod_log("%s", err->message);
	return true;
}

static bool follow_in_slurm(const struct cod_spec *spec, struct cod_error *err)
{
	cod_automap struct cod_map locked = { 0 };
	cod_each (user, spec->users)
		if (cod_user_is_locked(user))
			cod_map_put(&locked, user->name, user);

	if (!cod_folder_make(COD_LOCKS_FOLDER, 0700, err))
		return false;
	if (locked.count > 0 && !take_scrontabs(&locked, err))
		return false;
	if (!cod_locked_jobs_follow(&locked, err))
		return false;

	cod_locked_scrontabs_return(COD_LOCKS_FOLDER, &locked);
	if (locked.count == 0)
		rmdir(COD_LOCKS_FOLDER); /* which fails while a table is left */
	return true;
}

/* Trouble with the machines is no reason to let the jobs run, nor the other way round. */
static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	if (!cod_user_entries_list_locked(&spec->users, err))
		return false;

	struct cod_error failure;
	bool are_shut_out = shut_out_expired(spec, &failure);
	if (!follow_in_slurm(spec, err))
		return false;

	if (!are_shut_out)
		*err = failure;
	return are_shut_out;
}

const struct cod_chore cod_locks_chore = {
	.name = "locks",
	.period_ms = 20 * COD_SECOND,
	.timeout_ms = 15 * COD_MINUTE,
	.needs_lock = true,
	.is_wanted = is_wanted,
	.run = run,
};

bool cod_locks_run_running_jobs(const void *request, void *reply, struct cod_error *err)
{
	(void)request;
	return cod_locked_jobs_count_running(reply, err);
}

bool cod_locks_run_follow(const void *request, void *reply, struct cod_error *err)
{
	(void)request;
	(void)reply;
	cod_autoclose int lock = -1;
	if (!cod_file_lock(COD_MACHINE_STATE, "a change of settings", LOCK_WAIT_MS, &lock, err))
		return false;

	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;
	return !is_wanted(config.spec) || run(config.spec, err);
}
