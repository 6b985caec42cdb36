#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "system/services.h"

#define JOB_TIMEOUT_MS (5 * COD_MINUTE)

/* Debian's own units, so that an admin finds the daemons where they expect them. */
static const struct {
	const char *unit;
	const char *defaults, *variable; /* where the unit looks for further options */
	bool awaited;
	bool may_end; /* it keeps no process, or is not started again */
} units[COD_SERVICE_COUNT] = {
	[COD_MUNGED] = { "munge.service", .awaited = true },
	[COD_SSSD] = { "sssd.service", .awaited = true },
	[COD_SSHD] = { "ssh.service", .may_end = true },
	[COD_NFSD] = { "nfs-server.service", .may_end = true },
	[COD_MARIADB] = { "mariadb.service" },
	[COD_SLURMDBD] = { "slurmdbd.service" },
	[COD_HEAD] = { "cod-head.service" },
	[COD_SLURMCTLD] = { "slurmctld.service" },
	[COD_SLURMD] = { "slurmd.service", "/etc/default/slurmd", "SLURMD_OPTIONS" },
};

/* What is known of each service's health. Only the one thread that checks them writes the figures. */
static struct health {
	_Atomic bool is_started;
	bool is_in_doubt;        /* it has been found dead, and has not run for long since */
	int64_t restarts_before; /* systemd's count at that time */
	bool has_failed;         /* since then. cod-head also ends in good order, to take up a new spec */
} healths[COD_SERVICE_COUNT];

bool cod_services_systemctl(const char *verb, const char *unit, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("systemctl", verb, unit), .timeout_ms = JOB_TIMEOUT_MS };
	return cod_process_run(&command, NULL, err);
}

static bool systemctl(const char *verb, enum cod_service service, bool wait, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("systemctl", verb, units[service].unit,
		                                        wait ? NULL : "--no-block"),
		                       .timeout_ms = JOB_TIMEOUT_MS };
	return cod_process_run(&command, NULL, err);
}

static bool start(enum cod_service service, const char *const *options, struct cod_error *err)
{
	if (options) {
		/* They are cod's own words, and checked names. */
		cod_autofree char *words = cod_strings_join(options, "' '");
		cod_autofree char *text = cod_format("%s=\"'%s'\"\n", units[service].variable, words);
		if (!cod_file_put(units[service].defaults, text, 0644, err))
			return false;
	}

	healths[service].is_started = !units[service].may_end;
	return systemctl("restart", service, units[service].awaited, err);
}

static void stop(enum cod_service service)
{
	struct cod_error err;
	healths[service].is_started = false;
	if (!systemctl("stop", service, true, &err))
		cod_log("%s", err.message);
}

static bool has_process(enum cod_service service)
{
	cod_autofree char *path = cod_format("/sys/fs/cgroup/system.slice/%s/cgroup.events", units[service].unit);
	cod_autofree char *events = cod_file_text(path);
	return events && strstr(events, "populated 1");
}

static int64_t property(const char *shown, const char *key)
{
	const char *found = strstr(shown, key);
	return found ? strtoll(found + strlen(key), NULL, 10) : 0;
}

static bool fail_in_its_words(enum cod_service service, struct cod_error *err)
{
	cod_autofree char *match = cod_format("_SYSTEMD_UNIT=%s", units[service].unit);
	cod_autofree char *log = NULL;
	struct cod_command command = { .argv = COD_ARGV("journalctl", "--boot", "--lines=30", "--output=cat", match) };
	cod_process_run(&command, &log, err);
	return cod_services_fail_dying(units[service].unit, log ?: "", err);
}

static bool check(enum cod_service service, struct cod_error *err)
{
	struct health *health = &healths[service];
	if (!health->is_started || (!health->is_in_doubt && has_process(service)))
		return true;

	cod_autofree char *shown = NULL;
	struct cod_command command = { .argv = COD_ARGV(
					       "systemctl", "show",
					       "--property=NRestarts,SubState,Result,ExecMainStartTimestampMonotonic",
					       units[service].unit) };
	if (!cod_process_run(&command, &shown, err))
		return true;

	int64_t restarts = property(shown, "NRestarts=");
	if (!health->is_in_doubt || restarts < health->restarts_before)
		health->restarts_before = restarts;

	int64_t life_ms = cod_now_ms() - property(shown, "ExecMainStartTimestampMonotonic=") / 1000;
	health->is_in_doubt = !strstr(shown, "SubState=running") || life_ms < COD_SHORT_LIFE_MS;
	health->has_failed = health->is_in_doubt && (health->has_failed || !strstr(shown, "Result=success"));

	bool is_given_up = strstr(shown, "SubState=failed\n");
	if (is_given_up || (health->has_failed && restarts - health->restarts_before >= COD_DEATHS_MAX))
		return fail_in_its_words(service, err);
	return true;
}

static enum cod_ending ending(void)
{
	cod_autofree char *jobs = NULL;
	struct cod_command command = { .argv = COD_ARGV("systemctl", "list-jobs", "--no-legend", "--full"),
		                       .timeout_ms = 20 * COD_SECOND };
	if (!cod_process_run(&command, &jobs, &(struct cod_error){ 0 }))
		return COD_ENDING_FIRSTBOOT;

	if (strstr(jobs, " poweroff.target") || strstr(jobs, " halt.target"))
		return COD_ENDING_POWER_OFF;
	if (strstr(jobs, "reboot.target") || strstr(jobs, " kexec.target"))
		return COD_ENDING_REBOOT;
	return COD_ENDING_FIRSTBOOT;
}

const struct cod_services cod_services_systemd = { .start = start, .stop = stop, .check = check, .ending = ending };
