#include "firstboot/existing/slurm_daemons.h"

#include "common/process.h"
#include "system/setup.h"

#define MUNGE "munge"

/* In the order in which they start. */
static const char *const units[] = { MUNGE, "slurmdbd", "slurmctld", "slurmd" };

static bool is_active(const char *unit)
{
	return cod_services_systemctl("is-active", unit, &(struct cod_error){ 0 });
}

void cod_slurm_daemons_running(struct cod_strings *ret)
{
	if (!cod_host_has_systemd()) {
		if (cod_setup_munge_answers())
			cod_strings_add(ret, MUNGE);
		return;
	}

	for (size_t i = 0; i < COD_COUNT(units); i++)
		if (is_active(units[i]))
			cod_strings_add(ret, units[i]);
}

static bool stop_units(struct cod_error *err)
{
	for (size_t i = COD_COUNT(units); i-- > 0;)
		if (!cod_services_systemctl("stop", units[i], err) && is_active(units[i]))
			return false;

	cod_services_systemctl("stop", "*slurmstepd.scope", err);
	return true;
}

bool cod_slurm_daemons_stop(struct cod_error *err)
{
	if (cod_host_has_systemd() && !stop_units(err))
		return false;

	if (!cod_setup_munge_answers())
		return true;
	return cod_run(err, "munged", "--stop");
}

bool cod_slurm_daemons_resume(const struct cod_strings *running, struct cod_error *err)
{
	if (!cod_host_has_systemd()) {
		if (!cod_strings_contain(running, MUNGE))
			return true;
		return cod_process_run(&(struct cod_command){ .argv = COD_ARGV("munged"), .user = MUNGE }, NULL, err);
	}

	bool all_done = cod_services_systemctl("daemon-reload", NULL, err);
	cod_each (unit, *running)
		all_done &= cod_services_systemctl("start", *unit, err);
	return all_done;
}
