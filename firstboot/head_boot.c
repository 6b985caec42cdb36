#include "firstboot/head_boot.h"

#include "cluster/slurm_version.h"
#include "cluster/stock.h"
#include "common/clock.h"
#include "common/process.h"
#include "firstboot/cloud_init.h"
#include "firstboot/old_state.h"
#include "firstboot/serial.h"
#include "firstboot/shared_steps.h"
#include "head/setup/accounting_database.h"
#include "head/setup/backup_timer.h"
#include "head/setup/directory.h"
#include "head/setup/inheritance.h"
#include "head/setup/patches.h"
#include "head/setup/state_folder.h"
#include "head/setup/stop_timer.h"
#include "head/setup/storage.h"
#include "head/setup/users.h"
#include "system/daemon_watch.h"
#include "system/setup.h"
#include "system/setup_directory.h"
#include "system/state_volume.h"
#include "system/undo_log.h"
#include "system/used_ids.h"
#include "system/volumes.h"

#define MUNGE_KEY_SIZE 128
#define KEYS_INSTALLED COD_ROOT_DISK_STATE "/keys-installed"
#define HANDOVER_PATIENCE_MS (30 * COD_MINUTE)

static const struct cod_spec *spec_of(const struct cod_boot *boot)
{
	return boot->host.platform.config.spec;
}

static bool has_storage(const struct cod_boot *boot)
{
	return boot->head->has_storage;
}

static bool prepare_for_storage(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	return cod_head_storage_prepare(err);
}

/* Until then the config is the seed, and the steps that take up the state are tried again. */
static bool lacks_identity(const struct cod_boot *boot)
{
	return !boot->head->has_identity;
}

static bool must_open_storage(const struct cod_boot *boot)
{
	return has_storage(boot) && lacks_identity(boot);
}

static bool mount_volumes(struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_setup_home_volume(&boot->host, err))
		return false;
	return cod_state_volume_mount(err);
}

static bool open_storage(struct cod_boot *boot, struct cod_error *err)
{
	return cod_head_storage_open(&boot->host, &boot->head->storage_lock, err);
}

/* The seed counts once. Until it has been stored, a munge key on the disk is a package's, and is not to be used. */
static bool begin_cluster(struct cod_boot *boot, struct cod_error *err)
{
	const struct cod_node_config *seed = &boot->host.platform.config;
	if (seed->resumed_pin)
		return cod_fail(err, COD_ERROR_NOT_FOUND,
		                "this head should continue cluster %s, but has neither its storage nor its state",
		                seed->cluster);

	unsigned char random[MUNGE_KEY_SIZE];
	arc4random_buf(random, sizeof(random));
	if (!cod_setup_munge(&boot->host, &(struct cod_bytes){ (char *)random, sizeof(random) }, err))
		return false;
	if (!cod_state_folder_keep(COD_MUNGE_KEY_PATH, err))
		return false;

	return cod_node_config_store(seed, COD_HEAD_CONFIG_PATH, err);
}

static bool resume_cluster(struct cod_boot *boot, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes key = { 0 };
	if (!cod_file_read(COD_MUNGE_KEY_PATH, COD_KIB, &key, err))
		return false;
	if (!cod_setup_munge(&boot->host, &key, err))
		return false;

	return cod_head_config_reload(&boot->host, err);
}

static bool take_up_identity(struct cod_boot *boot, struct cod_error *err)
{
	bool is_new = !cod_file_exists(COD_HEAD_CONFIG_PATH);
	boot->head->has_identity = is_new ? begin_cluster(boot, err) : resume_cluster(boot, err);
	return boot->head->has_identity;
}

static bool set_names(struct cod_boot *boot, struct cod_error *err)
{
	char *address = boot->head->address;
	if (!cod_net_own_address(address, err))
		return false;
	return cod_setup_names(&boot->host, COD_HEAD_NAME, address, address, err);
}

static bool install_keys(struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_setup_admin_password(spec_of(boot)->password_hash, err))
		return false;

	const struct cod_head_keys *keys = &boot->host.platform.config.keys;
	const struct cod_key_pair *given = keys->ssh_host_key.private_key ? &keys->ssh_host_key : NULL;
	cod_autofree char *host_key = NULL;
	if (!cod_setup_host_key(given, &host_key, err))
		return false;

	cod_auto(cod_admin_keys, admin_keys);
	cod_admin_keys_of(keys, spec_of(boot), &admin_keys);
	if (!cod_setup_boot_keys(&boot->host, &admin_keys, err))
		return false;

	return !has_storage(boot) || cod_file_put(KEYS_INSTALLED, "", 0600, err);
}

/* One that is serving the admin is left alone. */
static bool start_sshd(struct cod_boot *boot, struct cod_error *err)
{
	if (!boot->head->has_started_sshd || !cod_net_port_is_open(COD_SSH_PORT))
		boot->head->has_started_sshd = boot->host.services->start(COD_SSHD, NULL, err);
	return boot->head->has_started_sshd;
}

/*
 * The volume may never come, and the admin must get in to see why. The keys that an earlier boot has left are newer
 * than the seed's. A head that takes another's place has none yet, and only its console tells.
 */
static bool let_admin_in_early(struct cod_boot *boot, struct cod_error *err)
{
	if (cod_file_exists(KEYS_INSTALLED))
		return start_sshd(boot, err);
	if (boot->host.platform.config.resumed_pin)
		return true;

	if (!install_keys(boot, err))
		return false;
	return start_sshd(boot, err);
}

static bool let_admin_in(struct cod_boot *boot, struct cod_error *err)
{
	if (!install_keys(boot, err))
		return false;

	boot->head->has_let_admin_in = start_sshd(boot, err);
	return boot->head->has_let_admin_in;
}

static bool must_let_admin_in(const struct cod_boot *boot)
{
	return !boot->head->has_let_admin_in;
}

static bool listen_for_hand_off(struct cod_boot *boot, struct cod_error *err)
{
	return cod_hand_off_listen(&boot->head->hand_off, err);
}

static bool start_stop_timer(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	return cod_stop_timer_start(err);
}

static bool start_backup_timer(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	return cod_backup_timer_start(err);
}

static bool watch_daemons(struct cod_boot *boot, struct cod_error *err)
{
	return cod_daemon_watch_start(boot->host.services, err);
}

static bool start_patching(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	return cod_patches_start(err);
}

static bool shelve_package(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	return cod_stock_shelve_package(err);
}

static bool awaits_spec(const struct cod_boot *boot)
{
	return boot->host.platform.config.awaited_spec != NULL;
}

static bool await_spec(struct cod_boot *boot, struct cod_error *err)
{
	struct cod_backoff backoff = { 10, 500 };
	int64_t deadline = cod_now_ms() + HANDOVER_PATIENCE_MS;
	while (awaits_spec(boot)) {
		if (cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_fail(err, COD_ERROR_TIMEOUT,
			                "the users and files have not arrived; run 'cod start'");
		if (!cod_head_config_reload(&boot->host, err))
			return false;
	}
	return true;
}

static bool lock_spec(struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_file_lock(COD_MACHINE_STATE, "a change of settings", COD_HOUR, &boot->head->spec_lock, err))
		return false;
	return cod_head_config_reload(&boot->host, err);
}

/* The lasting keys may have come while the first ones were being installed. From here on, the lock keeps them out. */
static bool host_key_is_outdated(const struct cod_boot *boot)
{
	const struct cod_node_config *config = &boot->host.platform.config;
	return config->lasting_pin && !cod_setup_has_host_key(&config->keys.ssh_host_key);
}

static bool change_host_key(struct cod_boot *boot, struct cod_error *err)
{
	return cod_setup_change_host_key(&boot->host.platform.config.keys.ssh_host_key, err);
}

static bool mount_home_folders(struct cod_boot *boot, struct cod_error *err)
{
	return cod_setup_home_folders(&boot->host, err);
}

bool cod_head_boot_serves_nfs(const struct cod_boot *boot)
{
	if (boot->host.kind == COD_MACHINE_EXISTING)
		return spec_of(boot)->derived.exports_home;
	return boot->host.kind == COD_MACHINE_VM;
}

/* Running jobs need /home whether or not the rest of the boot succeeds. A retry leaves the server alone. */
static bool start_nfs(struct cod_boot *boot, struct cod_error *err)
{
	if (!boot->head->has_started_nfs)
		boot->head->has_started_nfs = boot->host.services->start(COD_NFSD, NULL, err);
	return boot->head->has_started_nfs;
}

static bool note_mounts(struct cod_boot *boot, struct cod_error *err)
{
	return cod_undo_log_note_mounts(&spec_of(boot)->mounts, err);
}

static bool has_provider_rights(const struct cod_boot *boot)
{
	return cod_spec_empowers_head(spec_of(boot));
}

/* cod-head gets its credentials for the cloud from the metadata service. */
static bool open_metadata_to_head(struct cod_boot *boot, struct cod_error *err)
{
	return cod_platform_guard(&boot->host.platform, COD_HEAD_USER, err);
}

static bool join_directory(struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_head_directory_files(spec_of(boot), err))
		return false;
	return cod_setup_directory_daemons(&boot->host, err);
}

/* New users and projects are to get no name or id that the directory has. At any later boot, the cluster's own come
 * first. */
static bool has_yet_to_pick_ids(const struct cod_boot *boot)
{
	cod_each (user, spec_of(boot)->users)
		if (!user->uid)
			return true;
	cod_each (project, spec_of(boot)->projects)
		if (!project->gid)
			return true;
	return !cod_file_exists(COD_USED_IDS_PATH);
}

static bool begin_users(struct cod_boot *boot, struct cod_error *err)
{
	return cod_head_users_begin_boot(&boot->host, err);
}

static bool make_apps(struct cod_boot *boot, struct cod_error *err)
{
	if (cod_mounts_find(&spec_of(boot)->mounts, COD_APPS))
		return true;
	return cod_setup_apps(err);
}

static bool finish_users(struct cod_boot *boot, struct cod_error *err)
{
	return cod_head_users_end_boot(&boot->host, err);
}

static bool export_folders(struct cod_boot *boot, struct cod_error *err)
{
	return cod_exports_open(&boot->head->exports, err);
}

static bool check_slurm_version(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	cod_autofree char *version = NULL;
	return cod_slurm_version_here(&version, err);
}

static bool start_cod_head(struct cod_boot *boot, struct cod_error *err)
{
	/* In cod's images the unit has the flag. */
	bool needs_flag = boot->host.kind == COD_MACHINE_EXISTING && cod_head_boot_serves_nfs(boot);
	return boot->host.services->start(COD_HEAD, needs_flag ? COD_ARGV("--export-home") : NULL, err);
}

/* cod-head would let the partitions start jobs, so it waits until an earlier cluster's have been held. */
static bool has_unheld_queue(const struct cod_boot *boot)
{
	(void)boot;
	return cod_file_exists(COD_UNHELD_QUEUE_PATH);
}

static bool has_own_queue(const struct cod_boot *boot)
{
	return !has_unheld_queue(boot);
}

static bool hold_queue_and_start_cod_head(struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_inherit_queue(err))
		return false;
	return start_cod_head(boot, err);
}

static bool run_cod_head(const char *verb, const char *flag, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("cod-head", verb, flag),
		                       .speaks_for_itself = true,
		                       .timeout_ms = 20 * COD_MINUTE };
	return cod_process_run(&command, NULL, err);
}

/* A kept home or a backup may have brought the folders of projects that the spec lacks. */
static bool has_projects(const struct cod_boot *boot)
{
	cod_autostrings struct cod_strings folders = { 0 };
	cod_folder_list(COD_PROJECTS_STORE, &folders);
	return folders.count > 0 || cod_spec_has_projects(spec_of(boot));
}

/* The hook may use the projects. But their gids must wait for /home, whose owners they must not have. */
static bool can_make_projects_early(const struct cod_boot *boot)
{
	const struct cod_spec *spec = spec_of(boot);
	cod_each (user, spec->users)
		if (!user->uid)
			return false;
	return spec->projects.count > 0 && !cod_mounts_find(&spec->mounts, "/home");
}

static bool make_projects(struct cod_boot *boot, struct cod_error *err)
{
	if (!run_cod_head("projects", NULL, err))
		return false;
	return cod_head_config_reload(&boot->host, err);
}

static bool configure_slurm(struct cod_boot *boot, struct cod_error *err)
{
	return run_cod_head("configure", cod_host_slurm_flag(&boot->host), err);
}

static bool has_directory(const struct cod_boot *boot)
{
	return spec_of(boot)->directory != NULL;
}

static bool take_up_directory(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	return run_cod_head("directory", NULL, err);
}

static bool has_accounting(const struct cod_boot *boot)
{
	return spec_of(boot)->accounting;
}

static bool start_database(struct cod_boot *boot, struct cod_error *err)
{
	return cod_accounting_database_start(&boot->host, err);
}

static bool start_slurmctld(struct cod_boot *boot, struct cod_error *err)
{
	return boot->host.services->start(COD_SLURMCTLD, NULL, err);
}

bool cod_head_boot_load_accounts(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	return run_cod_head("reload", "--accounts-only", err);
}

/* clang-format off */
const struct cod_boot_step cod_head_boot_steps[] = {
	{ COD_STAGE_START,  "platform",     COD_ON_LAUNCHED,  .run = cod_serial_settle },
	{ COD_STAGE_START,  "platform",     COD_ON_ALL,       .run = cod_shared_guard_metadata },
	{ COD_STAGE_START,  "platform",     COD_ON_ALL,       .run = cod_shared_report_ready },
	{ COD_STAGE_START,  "platform",     COD_ON_ALL,       .run = cod_shared_make_state_folder },
	{ COD_STAGE_START,  "prepare",      COD_ON_ALL,       .run = set_names },
	{ COD_STAGE_START,  "prepare",      COD_ON_LAUNCHED,  .run = prepare_for_storage, .is_needed = has_storage },
	{ COD_STAGE_START,  "prepare",      COD_ON_LAUNCHED,  .run = listen_for_hand_off, .is_needed = has_storage },
	{ COD_STAGE_START,  "prepare",      COD_ON_VM,        .run = let_admin_in_early, .is_needed = has_storage },
	{ COD_STAGE_START,  "prepare",      COD_ON_ALL,       .run = start_stop_timer },
	{ COD_STAGE_START,  "prepare",      COD_ON_ALL,       .run = watch_daemons },
	{ COD_STAGE_START,  "prepare",      COD_ON_VM,        .run = start_patching },

	{ COD_STAGE_SETUP,  "home",         COD_ON_VM,        .run = mount_volumes, .is_needed = must_open_storage },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_CONTAINER, .run = let_admin_in_early,
	  .is_needed = cod_old_state_is_awaited },
	{ COD_STAGE_SETUP,  "handover",     COD_ON_LAUNCHED,  .run = cod_old_state_await,
	  .is_needed = cod_old_state_is_awaited },
	{ COD_STAGE_SETUP,  "state",        COD_ON_LAUNCHED,  .run = open_storage, .is_needed = must_open_storage },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = take_up_identity, .is_needed = lacks_identity },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = let_admin_in, .is_needed = must_let_admin_in },
	{ COD_STAGE_SETUP,  "handover",     COD_ON_ALL,       .run = await_spec, .is_needed = awaits_spec },
	/* A new phase would clear the report of an earlier failure, which whoever holds the lock may be reading. */
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_ALL,       .run = lock_spec },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_LAUNCHED,  .run = change_host_key,
	  .is_needed = host_key_is_outdated },
	{ COD_STAGE_SETUP,  "home",         COD_ON_VM,        .run = mount_home_folders, .is_needed = has_storage },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_VM,        .run = shelve_package, .is_needed = has_storage },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = start_nfs,
	  .is_needed = cod_head_boot_serves_nfs },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_EXISTING,  .run = note_mounts },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = open_metadata_to_head,
	  .is_needed = has_provider_rights },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = join_directory,
	  .is_needed = has_yet_to_pick_ids },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = begin_users },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = join_directory },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = make_apps },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = make_projects,
	  .is_needed = can_make_projects_early },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = cod_shared_set_proxy },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = cod_cloud_init_prepare },
	{ COD_STAGE_SETUP,  "cloud-init",   COD_ON_LAUNCHED,  .run = cod_cloud_init_run_user_parts,
	  .is_needed = cod_cloud_init_has_user_parts },
	{ COD_STAGE_SETUP,  "mounts",       COD_ON_ALL,       .run = cod_shared_mount,
	  .is_needed = cod_shared_has_mounts },
	{ COD_STAGE_SETUP,  "hook",         COD_ON_ALL,       .run = cod_shared_run_hook,
	  .is_needed = cod_shared_hook_is_due },
	{ COD_STAGE_SETUP,  "mounts",       COD_ON_ALL,       .run = cod_shared_mount_again,
	  .is_needed = cod_shared_must_mount_again },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_LAUNCHED,  .run = finish_users },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_LAUNCHED,  .run = make_projects, .is_needed = has_projects },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_LAUNCHED,  .run = join_directory },
	{ COD_STAGE_SETUP,  "directory",    COD_ON_ALL,       .run = take_up_directory, .is_needed = has_directory },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_ALL,       .run = export_folders,
	  .is_needed = cod_head_boot_serves_nfs },
	{ COD_STAGE_SETUP,  "slurm",        COD_ON_VM | COD_ON_EXISTING, .run = check_slurm_version },
	{ COD_STAGE_SETUP,  "slurm",        COD_ON_ALL,       .run = start_cod_head, .is_needed = has_own_queue },
	{ COD_STAGE_SETUP,  "slurm",        COD_ON_ALL,       .run = cod_shared_await_munge },
	{ COD_STAGE_SETUP,  "slurm",        COD_ON_ALL,       .run = configure_slurm },
	{ COD_STAGE_SETUP,  "accounting",   COD_ON_ALL,       .run = start_database, .is_needed = has_accounting },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_ALL,       .run = start_slurmctld },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_LAUNCHED,  .run = hold_queue_and_start_cod_head,
	  .is_needed = has_unheld_queue },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_ALL,       .run = cod_head_boot_load_accounts,
	  .is_needed = has_accounting },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_LAUNCHED,  .run = start_backup_timer },
	{ 0 },
};
/* clang-format on */
