#include "firstboot/existing/adoption.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "discovery/host.h"
#include "firstboot/existing/changes.h"
#include "firstboot/existing/conflicts.h"
#include "firstboot/existing/daemon.h"
#include "system/undo_log.h"
#include "firstboot/existing/owner_policy.h"
#include "head/setup/exports.h"
#include "firstboot/jobs.h"
#include "firstboot/registration.h"
#include "system/setup.h"

#define LOCK_PATH "/run/cod.lock"
#define BOOT_PATIENCE_MS (10 * COD_MINUTE)
#define LOG_LINES 10
#define SLURM_PATIENCE_MS (2 * COD_MINUTE)

bool cod_adoption_begin(const struct cod_arguments *arguments, struct cod_adoption *ret, struct cod_error *err)
{
	*ret = (struct cod_adoption){ .lock = -1, .result = json_pack("{s:[]}", "warnings") };
	if (geteuid() != 0)
		return cod_fail(err, COD_ERROR_FAILED, "only root can do this; run it with sudo");
	umask(022);
	cod_owner_policy_set_path();
	if (!cod_flag_given(arguments, "dry-run") &&
	    !cod_file_lock(LOCK_PATH, "another cod-firstboot", COD_MINUTE, &ret->lock, err))
		return false;
	if (cod_undo_log_exists())
		return cod_json_load(COD_SEED_PATH, COD_NODE_CONFIG_VERSION, &ret->seed, err) || err->kind == COD_ERROR_NOT_FOUND;
	return !cod_file_exists(COD_BOOT_REPORT_PATH) ||
	       cod_fail(err, COD_ERROR_EXISTS,
	                "this machine was booted into a cluster by cod, and leaves it when it is shut down");
}

void cod_adoption_end(struct cod_adoption *adoption)
{
	cod_closep(&adoption->lock);
	json_decref(adoption->seed);
	json_decref(adoption->result);
}

void cod_adoption_warn(struct cod_adoption *adoption, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *text = cod_printable(cod_vformat(format, arguments));
	va_end(arguments);
	cod_note("Warning: %s.", text);
	json_array_append_new(json_object_get(adoption->result, "warnings"), json_string(text));
}

/* With an instance of its own it asks no metadata service. */
json_t *cod_adoption_new_seed(const char *cluster, const char *role, const char *token, const char *discovery)
{
	char number[17];
	cod_random_hex(sizeof(number) / 2, number);
	return json_pack("{s:i, s:s, s:s, s:s, s:s, s:s+, s:b}", "version", COD_NODE_CONFIG_VERSION, "cluster", cluster,
	                 "role", role, "token", token, "discovery", discovery, "instance", "host-", number,
	                 COD_EXISTING, true);
}

static void show(struct cod_adoption *adoption, const json_t *changes, bool as_text)
{
	json_t *shown = json_pack("[{s:s, s:s}, {s:s, s:s}]", "path", "/etc/hosts", "action",
	                          "given a line that calls the head '" COD_HEAD_NAME "'", "path", COD_MACHINE_STATE,
	                          "action", "made, for cod's state and what is set aside");
	cod_json_each (change, changes)
		json_array_append_new(shown, json_pack("{s:O, s:O}", "path", json_object_get(change, "path"), "action",
		                                       json_object_get(change, "action")));
	json_object_set_new(adoption->result, "changes", shown);
	cod_json_each (change, as_text ? shown : NULL)
		printf("%s: %s\n", cod_json_text(change, "path"), cod_json_text(change, "action"));
}

static bool set_up(const json_t *changes, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings paths = { 0 };
	json_auto_t *running = cod_daemons_running();
	cod_json_each (change, changes)
		cod_strings_add(&paths, cod_json_text(change, "path"));
	if ((cod_net_port_is_open(COD_SLURMCTLD_PORT) && !cod_json_contains(running, "slurmctld")) ||
	    (cod_net_port_is_open(COD_SLURMD_PORT) && !cod_json_contains(running, "slurmd")))
		return cod_fail(err, COD_ERROR_FAILED, "a Slurm daemon runs that systemd did not start; stop it first");
	return cod_undo_log_open(cod_strings_argv(&paths), running, err) && cod_daemons_stop(err) &&
	       cod_changes_make(changes, err);
}

static bool slurm_is_ready(bool is_head, struct cod_error *err)
{
	cod_autofree char *name = cod_host_name(), *record = NULL;
	if (is_head)
		return cod_net_port_is_open(COD_REGISTRAR_PORT) && cod_net_port_is_open(COD_SLURMCTLD_PORT) &&
		       cod_run(err, "scontrol", "ping");
	return cod_file_exists(COD_SLURM_CONF_LINK) &&
	       cod_process_run(&(struct cod_command){ .argv = COD_ARGV("scontrol", "show", "node", name) }, &record,
	                       err) &&
	       !strstr(record, "POWERED_DOWN") && !strstr(record, "POWERING_UP") && !strstr(record, "State=DOWN");
}

static bool await_slurm(bool is_head, struct cod_error *err)
{
	struct cod_backoff backoff = { 20, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + SLURM_PATIENCE_MS; !slurm_is_ready(is_head, err);)
		if (cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err) && cod_fail(err, COD_ERROR_TIMEOUT,
			                                       "%s does not come up; see its log, and let the machines "
			                                       "reach each other's TCP ports",
			                                       is_head ? "slurmctld" : "slurmd");
	return true;
}

bool cod_adoption_carry_out(struct cod_adoption *adoption, const struct cod_arguments *arguments, json_t *seed,
                            int64_t hook_timeout_s, struct cod_error *err)
{
	bool is_new = !adoption->seed, is_cut_short = is_new && cod_undo_log_exists();
	bool is_dry = cod_flag_given(arguments, "dry-run");
	json_auto_t *changes = NULL;
	if (is_cut_short && !is_dry && !cod_adoption_undo(err))
		return false;
	if (!cod_changes_list(seed, &changes, err) ||
	    (is_new && !cod_flag_given(arguments, "force") && !cod_conflicts_check(err)))
		return false;
	show(adoption, changes, is_dry && !cod_flag_given(arguments, "json"));
	if (!cod_host_has_systemd())
		cod_adoption_warn(adoption, "systemd does not run here, so run this command again after each boot");
	if (is_dry)
		return true;
	if ((!is_new || set_up(changes, err)) &&
	    cod_daemon_start(BOOT_PATIENCE_MS + hook_timeout_s * COD_SECOND, err) &&
	    await_slurm(cod_equal(cod_json_text(seed, "role"), "head"), err))
		return true;

	struct cod_error undoing;
	cod_autofree char *log = NULL;
	if (err->kind == COD_ERROR_TIMEOUT && cod_file_tail(COD_DAEMON_LOG, 2 * COD_KIB, &log, &undoing))
		cod_error_append(err, "\nIts log ends:\n%s", cod_last_lines(cod_trim(cod_printable(log)), LOG_LINES));
	if (!is_new || cod_interrupted() || !cod_undo_log_exists())
		return false;
	if (cod_adoption_undo(&undoing))
		cod_error_append(err, "\nThis machine is as it was before.");
	else
		cod_error_append(err, "\nRun 'cod-firstboot leave' to undo the rest, as %s", undoing.message);
	return false;
}

static bool tell_head(struct cod_host *machine, struct cod_error *err)
{
	cod_cleanup(cod_registration_free) struct cod_registration link = { 0 };
	json_auto_t *message = json_pack("{s:b}", "for_good", true), *reply = NULL;
	if (!cod_registration_open(machine, &link, err))
		return false;
	link.single_attempt = true;
	return !json_object_get(link.identity, "name") ||
	       (cod_discovery_find_head(&machine->platform, link.head, err) &&
	        (cod_registration_call(&link, "leave", message, &reply, err) || err->kind == COD_ERROR_STALE));
}

/* A machine must be able to leave a head that is no more. */
static void take_leave(void)
{
	struct cod_host machine = { 0 };
	struct cod_error err;
	cod_autofree char *name = cod_host_name();
	if (cod_node_config_load(COD_SEED_PATH, &machine.platform.config, &err) && !machine.platform.config.is_head &&
	    !tell_head(&machine, &err))
		cod_note("The head has not been told (%s). To have it forget this machine, run there: cod-head mark "
		         "gone %s",
		         err.message, name);
	cod_platform_free(&machine.platform);
}

bool cod_adoption_undo(struct cod_error *err)
{
	json_auto_t *running = NULL;
	bool exported = cod_file_exists(COD_EXPORTS_PATH), began = cod_file_exists(COD_SEED_PATH);
	if (!cod_daemon_stop(err))
		return false;
	take_leave();
	if (began)
		cod_jobs_kill();
	if (!cod_daemons_stop(err) || !cod_tree_remove(COD_SLURM_CONF_LINK, err) || !cod_setup_forget_names(err) ||
	    !cod_undo_log_restore(&running, err) || (exported && !cod_run(err, "exportfs", "-r")))
		return false;
	cod_changes_reload_daemons();
	if (!cod_daemons_resume(running, err))
		cod_note("What ran here before has not all started again: %s", err->message);
	return cod_undo_log_close(err);
}
