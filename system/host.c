#include "system/host.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "discovery/host.h"

static void write_report(const struct cod_host *machine, const char *error)
{
	json_auto_t *report =
		json_pack("{s:i, s:s?, s:s?, s:O}", "version", COD_PROTOCOL_VERSION, "instance",
	                  machine->platform.instance, "phase", machine->phase, "timings", machine->timings);
	cod_json_set_text(report, "error", error);
	cod_autofree char *text = cod_json_dump(report);
	struct cod_error err;
	if (!cod_folder_make(COD_MACHINE_RUN, 0755, &err) || !cod_file_put(COD_BOOT_REPORT_PATH, text, 0600, &err))
		cod_log("%s", err.message);
}

void cod_host_enter(struct cod_host *machine, const char *phase)
{
	if (!machine->timings)
		return;
	int64_t now = cod_now_ms();
	if (machine->phase)
		cod_json_set_integer(machine->timings, machine->phase,
		                     cod_json_integer(machine->timings, machine->phase) + now - machine->phase_began);
	machine->phase = phase;
	machine->phase_began = now;
	write_report(machine, NULL);
	if (!phase) {
		cod_autofree char *timings = cod_json_dump(machine->timings);
		cod_log("boot complete; milliseconds by phase: %s", timings);
	}
}

void cod_host_failed(struct cod_host *machine, const struct cod_error *failure)
{
	cod_log("FAILED in phase %s: %s", machine->phase ?: "running", failure->message);
	write_report(machine, failure->message);
}

const char *cod_host_slurm_flag(const struct cod_host *machine)
{
	return machine->is_real && cod_host_has_cgroups() ? "--real-machines" : NULL;
}
