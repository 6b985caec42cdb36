/* The head's life: make the munge key, then start cod-head and Slurm. */
#include "cluster/protocol.h"
#include "cluster/slurm_version.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "firstboot/cloud_init.h"
#include "head/setup/stop_timer.h"
#include "system/daemon_watch.h"
#include "head/setup/accounting_database.h"
#include "system/undo_log.h"
#include "head/setup/exports.h"
#include "head/setup/users.h"
#include "system/setup.h"
#include "system/volumes.h"

#define MUNGE_KEY_SIZE 128
#define HANDOVER_PATIENCE_MS (30 * COD_MINUTE)
#define RETRY_MS COD_MINUTE
#define MEND_CHECK_MS COD_SECOND
#define JOB_ID_MARK_MS COD_MINUTE
#define ADDRESS_CHECK_MS (5 * COD_SECOND)

/* The seed counts once. Until it has been stored, a munge key on the disk is a package's, and is not to be used. */
static bool load_or_seed(struct cod_host *machine, struct cod_bytes *ret_munge_key, bool *ret_seeding,
                         struct cod_error *err)
{
	*ret_seeding = !cod_file_exists(COD_HEAD_CONFIG_PATH);
	if (*ret_seeding) {
		unsigned char key[MUNGE_KEY_SIZE];
		arc4random_buf(key, sizeof(key));
		cod_bytes_append(ret_munge_key, key, sizeof(key));
		return true;
	}
	cod_node_config_free(&machine->platform.config);
	return cod_node_config_load(COD_HEAD_CONFIG_PATH, &machine->platform.config, err) &&
	       cod_file_read(COD_MUNGE_KEY_PATH, COD_KIB, ret_munge_key, err);
}

static bool prepare(struct cod_host *machine, char ret_address[INET_ADDRSTRLEN], struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes munge_key = { 0 };
	cod_autofree char *host_key = NULL;
	bool seeding;
	if (!load_or_seed(machine, &munge_key, &seeding, err))
		return false;
	const json_t *config = machine->platform.config.json;
	return cod_net_own_address(ret_address, err) &&
	       cod_setup_names(machine, COD_HEAD_NAME, ret_address, ret_address, err) &&
	       cod_setup_munge(machine, &munge_key, err) &&
	       (!seeding || cod_json_store(COD_HEAD_CONFIG_PATH, config, 0600, err)) &&
	       (machine->is_existing ||
	        (cod_setup_admin_password(cod_json_text_at(config, "spec.cluster-password"), err) &&
	         cod_setup_host_key(json_object_get(config, "ssh_host_key"), &host_key, err) &&
	         cod_setup_ssh(machine, json_object_get(config, "admin_keys"), err)));
}

static bool reload_config(struct cod_node_config *config, struct cod_error *err)
{
	struct cod_node_config fresh;
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &fresh, err))
		return false;
	cod_node_config_free(config);
	*config = fresh;
	return true;
}

static bool await_spec(struct cod_host *machine, struct cod_error *err)
{
	struct cod_node_config *config = &machine->platform.config;
	struct cod_backoff backoff = { 10, 500 };
	if (json_object_get(config->json, COD_AWAITED_SPEC))
		cod_host_enter(machine, "handover");
	for (int64_t deadline = cod_now_ms() + HANDOVER_PATIENCE_MS; json_object_get(config->json, COD_AWAITED_SPEC);) {
		if (cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_fail(err, COD_ERROR_TIMEOUT,
			                "the launcher has not handed over the users and files; run 'cod start'");
		if (!reload_config(config, err))
			return false;
	}
	return true;
}

static bool set_up_site(struct cod_host *machine, struct cod_error *err)
{
	const json_t *spec = machine->platform.config.spec, *mounts = json_object_get(spec, "mounts");
	if (machine->is_existing)
		return cod_undo_log_note_mounts(mounts, err) &&
		       cod_setup_mounts_and_hook(machine, mounts, json_object_get(spec, "head-hook"),
		                                 cod_json_integer(spec, "hook-timeout"), err);
	/* cod-head gets its credentials for the cloud from the metadata service. */
	return (!cod_spec_empowers_head(spec) || cod_platform_guard(&machine->platform, COD_HEAD_USER, err)) &&
	       cod_head_users_begin_boot(machine, err) &&
	       (cod_json_find(mounts, "path", COD_APPS) || cod_setup_apps(err)) &&
	       cod_cloud_init_run_user_parts(machine, err) &&
	       cod_setup_mounts_and_hook(machine, mounts, json_object_get(spec, "head-hook"),
	                                 cod_json_integer(spec, "hook-timeout"), err) &&
	       cod_head_users_end_boot(machine, err);
}

static bool tell_cod_head(const char *verb, const char *flag, struct cod_error *err)
{
	return cod_process_run(&(struct cod_command){ .argv = COD_ARGV("cod-head", verb, flag),
	                                              .speaks_for_itself = true,
	                                              .timeout_ms = 20 * COD_MINUTE },
	                       NULL, err);
}

static bool serves_nfs(const struct cod_host *machine)
{
	return machine->is_existing ? cod_json_flag(machine->platform.config.spec, "export-home") : machine->is_real;
}

/* Running jobs need /home whether or not the rest of the boot succeeds. A retry leaves the server alone. */
static bool start_nfs(struct cod_host *machine, struct cod_error *err)
{
	static bool is_started;
	if (serves_nfs(machine) && !is_started)
		is_started = machine->services->start(COD_NFSD, NULL, err);
	return is_started || !serves_nfs(machine);
}

static bool start_slurm(struct cod_host *machine, struct cod_error *err)
{
	bool accounting = cod_json_flag(machine->platform.config.spec, "accounting");
	cod_host_enter(machine, "slurm");
	cod_autofree char *version = NULL;
	/* In cod's images the unit has the flag. */
	const char *const *options = machine->is_existing && serves_nfs(machine) ? COD_ARGV("--export-home") : NULL;
	return (!machine->is_real || cod_slurm_version_here(&version, err)) &&
	       machine->services->start(COD_HEAD, options, err) && cod_setup_await_munge(err) &&
	       tell_cod_head("configure", cod_host_slurm_flag(machine), err) &&
	       (!accounting || cod_database_start(machine, err)) &&
	       machine->services->start(COD_SLURMCTLD, NULL, err) &&
	       (!accounting || tell_cod_head("reload", "--accounts-only", err));
}

/* The lock keeps a change of the spec from coming in between, and whoever has it next sees how the attempt ended. */
static bool come_up(struct cod_host *machine, struct cod_exports *exports, struct cod_error *err)
{
	cod_autoclose int lock = -1;
	struct cod_node_config *config = &machine->platform.config;
	bool is_up = await_spec(machine, err) &&
	             cod_file_lock(COD_MACHINE_STATE, "a change of the spec", COD_HOUR, &lock, err) &&
	             reload_config(config, err) && cod_setup_home_volume(machine, err) && start_nfs(machine, err) &&
	             set_up_site(machine, err) &&
	             (!serves_nfs(machine) || cod_exports_open(config->spec, exports, err)) &&
	             start_slurm(machine, err);
	if (is_up)
		cod_host_enter(machine, NULL);
	else if (!cod_interrupted())
		cod_host_failed(machine, err);
	return is_up;
}

/* `cod-firstboot apply --mend` removes the report of the failure. */
static void await_retry(void)
{
	int64_t deadline = cod_now_ms() + RETRY_MS;
	while (cod_sleep(MEND_CHECK_MS) && cod_now_ms() < deadline && cod_file_exists(COD_BOOT_REPORT_PATH))
		continue;
}

static void follow_own_address(const struct cod_host *machine, char address[INET_ADDRSTRLEN])
{
	char current[INET_ADDRSTRLEN];
	struct cod_error err;
	if (!cod_net_own_address(current, &err) || cod_equal(current, address))
		return;
	cod_log("the head's address is now %s", current);
	if (cod_setup_names(machine, COD_HEAD_NAME, current, current, &err))
		memcpy(address, current, sizeof(current));
	else
		cod_log("%s", err.message);
}

/* With accounting, only those may submit whom the database knows. */
static void follow_own_users(struct timespec *followed)
{
	struct stat status;
	struct cod_error err;
	if (stat("/etc/passwd", &status) < 0 || memcmp(&status.st_mtim, followed, sizeof(*followed)) == 0)
		return;
	if (tell_cod_head("reload", "--accounts-only", &err))
		*followed = status.st_mtim;
	else
		cod_log("%s", err.message);
}

/* /home may be a server's that does not answer, so this is a process that can be given up. */
static void mark_job_ids(int64_t *marked_at)
{
	if (cod_now_ms() - *marked_at < JOB_ID_MARK_MS)
		return;
	*marked_at = cod_now_ms();
	struct cod_command command = { .argv = COD_ARGV("cod-head", "slurmctld", "running"),
		                       .timeout_ms = ADDRESS_CHECK_MS };
	cod_process_run(&command, NULL, &(struct cod_error){ 0 });
}

bool cod_live_as_head(struct cod_host *machine, struct cod_error *err)
{
	char address[INET_ADDRSTRLEN];
	cod_cleanup(cod_exports_free) struct cod_exports exports = { .watch = -1 };
	cod_host_enter(machine, "prepare");
	if (!prepare(machine, address, err) || !cod_stop_timer_start(err) ||
	    !cod_daemon_watch_start(machine->services, err))
		return false;

	int64_t marked_at = cod_now_ms();
	bool is_up = false;
	for (struct timespec users_followed = { 0 }; !cod_interrupted();) {
		/* It stays up, so that the admin can see why and put it right. Mending it starts the boot over. */
		if (!is_up || !cod_file_exists(COD_BOOT_REPORT_PATH))
			is_up = come_up(machine, &exports, err);
		if (!is_up) {
			await_retry();
			continue;
		}

		if (!serves_nfs(machine))
			cod_sleep(ADDRESS_CHECK_MS);
		else if (!cod_exports_follow(&exports, ADDRESS_CHECK_MS, err))
			cod_log("%s", err->message);
		follow_own_address(machine, address);
		cod_head_users_finish_moves();
		if (!machine->is_existing && !cod_interrupted())
			mark_job_ids(&marked_at);
		if (machine->is_existing && cod_json_flag(machine->platform.config.spec, "accounting") &&
		    !cod_interrupted())
			follow_own_users(&users_followed);
	}
	return true;
}
