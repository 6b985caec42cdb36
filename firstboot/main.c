#include "cluster/protocol.h"
#include "common/cli.h"
#include "common/clock.h"
#include "firstboot/init.h"
#include "firstboot/machine.h"

static bool live(struct cod_machine *machine, struct cod_error *err)
{
	cod_machine_enter(machine, "platform");
	if (!cod_platform_learn(&machine->platform, err) || !cod_platform_guard(&machine->platform, NULL, err) ||
	    !cod_platform_report_ready(&machine->platform, err) || !cod_folder_make(COD_MACHINE_STATE, 0755, err))
		return false;
	return machine->platform.config.is_head ? cod_live_as_head(machine, err) : cod_live_as_node(machine, err);
}

static bool boot(struct cod_arguments *arguments, struct cod_error *err)
{
	if (getpid() != 1)
		return cod_fail_usage(err, "'boot' is for a machine's init; start machines with cod-launch");
	cod_init_run();
	umask(022);

	json_auto_t *timings = json_object();
	struct cod_machine machine = { .services = &cod_services_children, .timings = timings };
	if (!live(&machine, err) && !cod_interrupted()) {
		cod_machine_failed(&machine, err);
		arguments->exit_status = COD_EXIT_FAILURE;
	}
	machine.services->finish();
	cod_platform_free(&machine.platform);
	return true;
}

static const struct cod_verb boot_verb = {
	.name = "boot",
	.summary = "Bring this machine into its cluster, and keep it there until shutdown",
	.run = boot,
};

int main(int argc, char **argv)
{
	static const struct cod_verb *const verbs[] = { &boot_verb, NULL };
	return cod_cli_dispatch("What a machine of a cod cluster does from boot until it leaves", verbs, argc, argv);
}
