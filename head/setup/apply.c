#include "head/setup/apply.h"

#include "common/clock.h"
#include "common/log.h"
#include "head/directory/join.h"
#include "head/disks/quotas.h"
#include "head/reconfigure.h"
#include "head/setup/accounting_database.h"
#include "head/setup/admin_keys.h"
#include "head/setup/follow_config.h"
#include "head/setup/projects.h"
#include "head/setup/reload.h"
#include "head/setup/storage.h"
#include "head/setup/users.h"
#include "head/slurm/accounting.h"
#include "head/slurm/accounting_switch.h"
#include "head/slurm/accountless_jobs.h"
#include "head/slurm/config.h"
#include "head/slurm/gpu_files.h"
#include "head/slurm/partition_needs.h"
#include "head/slurm/stranded_jobs.h"
#include "head/slurm/trial.h"
#include "system/setup.h"
#include "system/undo_log.h"
#include "system/volumes.h"

#define LOCK_WAIT_MS (15 * COD_MINUTE)

/* Stores @config with @spec in place of its own, which it keeps in memory. */
static bool store(const struct cod_node_config *config, struct cod_spec *spec, struct cod_error *err)
{
	struct cod_node_config changed = *config;
	changed.spec = spec;
	changed.awaited_spec = NULL;
	return cod_node_config_store(&changed, COD_HEAD_CONFIG_PATH, err);
}

static bool receive(const struct cod_node_config *config, struct cod_spec *spec, struct cod_error *err)
{
	char hash[COD_SHA256_HEX];
	cod_spec_hash(spec, hash);
	if (!cod_equal(hash, config->awaited_spec))
		return cod_fail(err, COD_ERROR_INVALID,
		                "these are not the settings that the head's user-data refers to");

	return store(config, spec, err);
}

/* An existing machine has its own users. */
static bool manages_users(const struct cod_host *host)
{
	return host->kind != COD_MACHINE_EXISTING;
}

static bool has_real_machines(const struct cod_host *host)
{
	return cod_host_slurm_flag(host);
}

static bool try_spec(const struct cod_host *host, const struct cod_spec *spec, struct cod_error *err)
{
	cod_autospec struct cod_spec *wanted = cod_spec_copy(spec);
	if (manages_users(host) && !cod_head_users_check(host->platform.config.spec, wanted, err))
		return false;
	if (manages_users(host) && !cod_head_projects_check(host->platform.config.spec, wanted, err))
		return false;

	if (!cod_directory_try(wanted, err))
		return false;

	return cod_slurm_try_config(wanted, has_real_machines(host), err);
}

static bool change_mounts_and_hook(const struct cod_host *host, const struct cod_spec *wanted, struct cod_error *err)
{
	cod_setup_unmount_others(&host->platform.config.spec->mounts, &wanted->mounts);
	if (host->kind == COD_MACHINE_EXISTING && !cod_undo_log_note_mounts(&wanted->mounts, err))
		return false;

	return cod_setup_mounts_and_hook(host, &wanted->mounts, wanted->head_hook, wanted->hook_timeout_s, err);
}

/* Users are removed last, since their sessions cannot be brought back. */
static bool change_setup(const struct cod_host *host, struct cod_spec *wanted, bool users_only, struct cod_error *err)
{
	const struct cod_spec *old = host->platform.config.spec;
	if (!cod_directory_apply(wanted, err))
		return false;
	if (manages_users(host) && !cod_head_users_admit(old, wanted, err))
		return false;
	if (manages_users(host) && !cod_head_projects_admit(old, wanted, err))
		return false;

	if (!users_only && manages_users(host) && !cod_setup_proxy(wanted->proxy, err))
		return false;
	if (!users_only && !change_mounts_and_hook(host, wanted, err))
		return false;

	if (!cod_directory_apply(wanted, err))
		return false;
	if (!users_only && !cod_directory_take_up(wanted, err))
		return false;

	if (!manages_users(host))
		return true;
	/* The projects' folders may be on a mount that has just come. */
	if (!users_only && !cod_head_projects_follow(wanted, err))
		return false;
	return cod_head_users_dismiss(old, wanted, err);
}

/* Notes what @wanted will need once it has been stored, when it can no longer be compared with @old. */
static bool plan_switches(const struct cod_spec *old, const struct cod_spec *wanted, struct cod_error *err)
{
	cod_each (group, old->groups) {
		const struct cod_group *changed = cod_groups_find(&wanted->groups, group->name);
		if (changed && !cod_gpu_files_prepare_change(group, changed, err))
			return false;
	}

	/* An existing machine's accounting is as `cod-firstboot init` has set it up, and it has no provider. */
	if (old->derived.head_is_existing)
		return true;

	if (wanted->accounting && !old->accounting) {
		if (!cod_accounting_database_need(err))
			return false;
		if (!cod_accounting_switch_begin(wanted, err))
			return false;
	}

	if (!wanted->accounting && !cod_accountless_jobs_forget(err))
		return false;

	if (cod_spec_owns_projects_folder(wanted) != cod_spec_owns_projects_folder(old))
		return cod_follow_config_plan(err);
	if (wanted->accounting == old->accounting && cod_spec_empowers_head(wanted) == cod_spec_empowers_head(old))
		return true;
	return cod_follow_config_plan(err);
}

static bool prepare_accounting(const struct cod_host *host, const struct cod_spec *spec, struct cod_error *err)
{
	if (!cod_follow_config_ask(err))
		return false;
	if (!cod_slurm_configure(spec, has_real_machines(host), err))
		return false;

	return cod_accounting_switch_prepare(spec, err);
}

/* The database starts before slurmctld reads of it, and stops only after slurmctld has let go of it. */
static bool change_daemons(const struct cod_host *host, const struct cod_spec *spec, struct cod_error *err)
{
	bool gains_accounting = spec->accounting && cod_accounting_switch_is_under_way();
	if (gains_accounting && !prepare_accounting(host, spec, err))
		return false;

	if (!cod_partitions_enter_accounts(spec, err))
		return false;

	/* Slurm is to have a new partition before the daemon makes nodes for it. */
	if (!cod_reconfigure(has_real_machines(host), err))
		return false;
	if (!cod_follow_config_ask(err))
		return false;
	if (!cod_reload(false, err))
		return false;

	return !gains_accounting || cod_accounting_switch_finish(err);
}

static bool change(struct cod_host *host, const struct cod_apply_request *request, struct cod_error *err)
{
	struct cod_node_config *config = &host->platform.config;
	bool users_only = request->mode == COD_APPLY_USERS_ONLY;
	cod_autospec struct cod_spec *wanted = cod_spec_copy(users_only ? config->spec : request->spec);
	if (users_only) {
		cod_spec_copy_member(wanted, request->spec, users);
		cod_spec_copy_member(wanted, request->spec, derived.former_users);
		cod_spec_copy_member(wanted, request->spec, admin_ssh_keys);
		cod_spec_copy_member(wanted, request->spec, derived.launcher_key_is_ended);
	}

	if (!change_setup(host, wanted, users_only, err)) {
		if (manages_users(host)) {
			cod_setup_users(&config->spec->users, &(struct cod_error){ 0 });
			cod_head_projects_follow(config->spec, &(struct cod_error){ 0 });
		}
		cod_directory_apply(config->spec, &(struct cod_error){ 0 });
		return false;
	}

	if (manages_users(host) && !cod_head_admin_keys_change(config, wanted, err))
		return false;

	if (!cod_accounting_restate(&request->restated, err))
		return false;

	if (!plan_switches(config->spec, wanted, err))
		return false;
	if (!store(config, wanted, err))
		return false;

	if (wanted->home_size_gb > config->spec->home_size_gb && !cod_setup_grow_home(host, err))
		return false;

	/* The status tells of a failure, and the chore tries again. */
	if (!cod_disk_quotas_follow(wanted, COD_DISK_QUOTAS_BRIEF_MS, NULL, err))
		cod_log("%s", err->message);

	return users_only ? cod_reload(false, err) : change_daemons(host, wanted, err);
}

/* Slurm is not up to be asked or told anything. The boot reads the spec again, once its report has gone. */
static bool repair(const struct cod_node_config *config, const struct cod_spec *spec, struct cod_error *err)
{
	cod_autospec struct cod_spec *repaired = cod_spec_with_head_setup(config->spec, spec);
	cod_setup_unmount_others(&config->spec->mounts, &repaired->mounts);
	if (!store(config, repaired, err))
		return false;

	return cod_tree_remove(COD_BOOT_REPORT_PATH, err);
}

static bool check_boot(bool must_have_failed, struct cod_error *err)
{
	cod_auto(cod_boot_report, report);
	cod_boot_report_load(&report, &(struct cod_error){ 0 });
	bool has_failed = !cod_is_empty(report.error);

	if (must_have_failed && !has_failed && !cod_file_exists(COD_DAEMON_FAILURE_PATH))
		return cod_fail(err, COD_ERROR_TRY_AGAIN,
		                "the head's boot has not failed; run this again once it is ready");
	if (!must_have_failed && has_failed)
		return cod_fail(err, COD_ERROR_FAILED, "the head's boot has failed, so fix that first: %s",
		                report.error);
	return true;
}

bool cod_apply(const struct cod_apply_request *request, struct cod_error *err)
{
	cod_cleanup(cod_host_free) struct cod_host host = { .kind = cod_host_detect_kind() };
	struct cod_node_config *config = &host.platform.config;
	if (!cod_head_config_load(config, err))
		return false;

	if (config->awaited_spec)
		return receive(config, request->spec, err);
	if (request->mode == COD_APPLY_IF_AWAITED)
		return true;

	cod_autoclose int lock = -1;
	if (!cod_file_lock(COD_MACHINE_STATE, "the head's boot, or another change", LOCK_WAIT_MS, &lock, err))
		return false;

	/* Whoever had the lock may have changed it. */
	cod_node_config_clear(config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, config, err))
		return false;

	if (!check_boot(request->mode == COD_APPLY_REPAIR, err))
		return false;
	if (request->mode == COD_APPLY_REPAIR)
		return repair(config, request->spec, err);

	if (request->mode != COD_APPLY_USERS_ONLY && !cod_slurm_check_stranded_jobs(config->spec, request->spec, err))
		return false;
	if (request->mode != COD_APPLY_USERS_ONLY && !cod_directory_check_leaving(config->spec, request->spec, err))
		return false;
	if (request->mode == COD_APPLY_TRY)
		return try_spec(&host, request->spec, err);

	if (!change(&host, request, err))
		return false;
	return cod_reconfigure_for_returning_users(request->spec, has_real_machines(&host), err);
}
