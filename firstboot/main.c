#include "cluster/protocol.h"
#include "common/cli.h"
#include "common/clock.h"
#include "common/log.h"
#include "firstboot/cloud_init.h"
#include "firstboot/commands.h"
#include "firstboot/existing/changes.h"
#include "firstboot/existing/daemon.h"
#include "system/undo_log.h"
#include "firstboot/existing/owner_policy.h"
#include "system/init.h"
#include "system/host.h"

/* Nobody is locked out of a machine that cod cannot make use of. One that has been in a cluster is left as it is. */
static bool leave_to_cloud_init(struct cod_error *why)
{
	struct cod_error err;
	if (why->kind == COD_ERROR_INTERRUPTED || cod_file_exists(COD_MACHINE_STATE))
		return false;
	cod_log("%s; leaving this machine to cloud-init",
	        why->kind == COD_ERROR_NOT_FOUND ? "there is no user-data of cod's" : why->message);
	if (!cod_cloud_init_take_over(&err))
		cod_log("%s", err.message);
	return why->kind == COD_ERROR_NOT_FOUND;
}

static bool live(struct cod_host *machine, struct cod_error *err)
{
	cod_host_enter(machine, "platform");
	if (!cod_platform_learn(&machine->platform, err))
		return machine->is_real && leave_to_cloud_init(err);
	if (!cod_platform_guard(&machine->platform, NULL, err) || !cod_platform_report_ready(&machine->platform, err) ||
	    !cod_folder_make(COD_MACHINE_STATE, 0755, err))
		return false;
	return machine->platform.config.is_head ? cod_live_as_head(machine, err) : cod_live_as_node(machine, err);
}

static bool boot(struct cod_arguments *arguments, struct cod_error *err)
{
	bool is_init = getpid() == 1, is_existing = !is_init && cod_undo_log_exists();
	if (!is_init && !is_existing && (getppid() != 1 || !getenv("INVOCATION_ID")))
		return cod_fail_usage(
			err,
			"'boot' is run by a machine's init, not by hand; to add this machine to a cluster, use 'join'");
	if (is_init)
		cod_init_run();
	umask(022);
	if (is_existing && !cod_daemon_claim(err))
		return false;
	if (is_existing)
		cod_owner_policy_set_path();
	if (is_existing && !cod_changes_catch_up(err))
		cod_log("cannot write all of cod's files: %s", err->message);

	json_auto_t *timings = json_object();
	struct cod_host machine = {
		.is_real = !is_init,
		.is_existing = is_existing,
		.services = is_init       ? &cod_services_children
		            : is_existing ? &cod_services_existing
		                          : &cod_services_systemd,
		.timings = timings,
	};
	if (!live(&machine, err) && !cod_interrupted()) {
		cod_host_failed(&machine, err);
		arguments->exit_status = COD_EXIT_FAILURE;
	}
	if (machine.services->finish)
		machine.services->finish();
	cod_platform_free(&machine.platform);
	return true;
}

static const struct cod_verb boot_verb = {
	.name = "boot",
	.summary = "Bring this machine into its cluster, and keep it there until shutdown",
	.examples = "  ExecStart=/usr/sbin/cod-firstboot boot\n",
	.run = boot,
};

int main(int argc, char **argv)
{
	static const struct cod_verb *const verbs[] = { &cod_firstboot_init_verb,
		                                        &cod_firstboot_join_verb,
		                                        &cod_firstboot_leave_verb,
		                                        &boot_verb,
		                                        &cod_firstboot_apply_verb,
		                                        &cod_firstboot_host_key_verb,
		                                        &cod_firstboot_sacct_verb,
		                                        &cod_firstboot_seff_verb,
		                                        NULL };
	return cod_cli_dispatch("What a machine of a cod cluster does from boot until it leaves", verbs, argc, argv);
}
