#include "head/slurm/job_settings.h"

#include "cluster/protocol.h"
#include "cluster/slurm_settings.h"
#include "common/process.h"
#include "head/slurm/job_hooks.h"
#include "head/slurm/job_mail.h"
#include "head/slurm/job_submit.h"
#include "head/slurm/plugins.h"

#include <pwd.h>
#include <sys/statvfs.h>

#define ARRAY_INDEX_MAX 100000
/* Each task of an array counts as a job, and so does a job that ended in the last five minutes. */
#define JOBS_MAX 500000
#define JOBS_PER_USER 200000
#define SYSTEM_ON_DISK_GIB 4

static const char settings[] = "EnforcePartLimits=ALL\n"
			       "LaunchParameters=use_interactive_step\n"
			       "ScronParameters=enable\n"
			       /* Only backfill starts a heterogeneous job, and the jobs behind it wait meanwhile. */
			       "SchedulerParameters=enable_user_top,bf_interval=5,bf_max_time=30\n"
			       "# These limits of a login on the head are too low for a job, which gets slurmd's.\n"
			       "PropagateResourceLimitsExcept=MEMLOCK,NOFILE,NPROC\n";

static const char accounting_settings[] = "AccountingStorageType=accounting_storage/slurmdbd\n"
					  "AccountingStorageHost=" COD_HEAD_NAME "\n"
					  "AccountingStorageEnforce=associations,limits\n"
					  "PriorityType=priority/multifactor\n"
					  "PriorityWeightFairshare=10000\n"
					  "PriorityWeightAge=1000\n";

/* With accounting too, so that sacct has the whole history should that be switched off. */
static bool logs_job_ends(const struct cod_spec *spec)
{
	return !cod_slurm_setting(spec, "JobCompType") && !cod_slurm_setting(spec, "JobCompLoc");
}

/* Slurm refuses to start with X11 forwarding under linuxproc, or with NoHold. */
static bool can_forward_x11(const char *text, const struct cod_spec *spec)
{
	if (strcasestr(cod_slurm_setting(spec, "PrologFlags") ?: "", "NoHold"))
		return false;
	return !strstr(cod_slurm_setting(spec, "ProctrackType") ?: text, "proctrack/linuxproc");
}

void cod_job_settings_add(char **text, const struct cod_spec *spec)
{
	cod_autofree char *mail_program = cod_job_settings_mail_program(spec);
	cod_append(text, "\n%s", settings);
	cod_append(text, "MailProg=%s\n", mail_program ?: "/bin/true");
	cod_append(text, "MpiDefault=%s\n", cod_slurm_best_mpi(spec));
	cod_append(text, "MaxArraySize=%d\nMaxJobCount=%d\n", ARRAY_INDEX_MAX + 1, JOBS_MAX);
	if (can_forward_x11(*text, spec))
		cod_append(text, "PrologFlags=X11\n");
	cod_job_hooks_add_settings(text, spec);
	if (cod_spec_has_projects(spec))
		cod_append(text, "# A job gets its groups from slurmctld, which keeps them for this many seconds.\n"
		                 "GroupUpdateTime=1\n");
	if (logs_job_ends(spec))
		cod_append(text, "JobCompType=jobcomp/filetxt\nJobCompLoc=" COD_JOB_LOG_PATH "\n");
	if (spec->accounting)
		cod_append(text, "\n%s", accounting_settings);
	/* A QOS overrides an account's limits, so a user may name only one that they have been granted. */
	if (spec->accounts.count > 0)
		cod_append(text, "AccountingStorageEnforce=qos\n");
	cod_job_submit_add_settings(text, spec);
}

/* Slurm makes the file readable by all, so only its folder can keep it private. */
bool cod_job_settings_prepare_log(const struct cod_spec *spec, struct cod_error *err)
{
	if (!logs_job_ends(spec))
		return true;
	cod_autofree char *private_data = cod_lower(cod_copy(cod_slurm_setting(spec, "PrivateData") ?: ""));
	mode_t mode = cod_matches(private_data, ".*(job|all).*") ? 0700 : 0755;
	if (!cod_folder_make(COD_JOB_LOG_FOLDER, mode, err))
		return false;
	const struct passwd *user = getpwnam(COD_HEAD_USER);
	if (!user || chown(COD_JOB_LOG_FOLDER, user->pw_uid, user->pw_gid) < 0 || chmod(COD_JOB_LOG_FOLDER, mode) < 0)
		return cod_fail(err, COD_ERROR_FAILED, "cannot hand " COD_JOB_LOG_FOLDER " to the user " COD_HEAD_USER);
	return true;
}

char *cod_job_settings_mail_program(const struct cod_spec *spec)
{
	if (cod_job_mail_uses_relay(spec))
		return cod_copy(COD_MAIL_PROGRAM);

	const char *given = cod_slurm_setting(spec, "MailProg");
	return given ? cod_copy(given) : cod_process_find("mail");
}

/* A user who sizes the queue decides how it is shared, too. */
int cod_job_settings_jobs_per_user(const struct cod_spec *spec)
{
	if (cod_slurm_setting(spec, "MaxJobCount") || cod_slurm_setting(spec, "MaxArraySize"))
		return 0;
	return JOBS_PER_USER;
}

/* Local and virtual machines have no size of their own: their disk is the same as the head's. */
int64_t cod_job_settings_tmp_disk_mib(const struct cod_group *group)
{
	int64_t size_gib = group->disk_size_gb;
	if (size_gib > 0)
		return cod_max(0, size_gib - SYSTEM_ON_DISK_GIB) * 1024;
	struct statvfs disk;
	if (statvfs("/var/tmp", &disk) < 0)
		return 0;
	return cod_min((int64_t)(disk.f_blocks * disk.f_frsize / COD_MIB), INT32_MAX);
}
