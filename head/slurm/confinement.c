#include "head/slurm/confinement.h"

#include "cluster/job_tmp.h"
#include "common/file.h"

/*
 * On local machines cod-step does the confining. Slurm's other way to track processes, by their parents, rules out X11.
 * A credential's life is also how long a requeued job waits. Machines with clocks of their own need some slack.
 */
static const struct machinery {
	const char *settings, *cgroup_conf, *gatherer;
} containers = {
	"ProctrackType=proctrack/pgid\n"
	"TaskPlugin=task/none\n"
	"AuthInfo=cred_expire=10\n",
	"CgroupPlugin=disabled\n",
	"linux",
}, machines = {
	"ProctrackType=proctrack/cgroup\n"
	"TaskPlugin=task/cgroup,task/affinity\n"
	"JobContainerType=job_container/tmpfs\n"
	"AuthInfo=cred_expire=60\n"
	"MessageTimeout=30\n"
	"# Gives each job a place on its nodes for its user's SSH sessions.\n"
	"PrologFlags=Contain\n",
	"CgroupPlugin=cgroup/v2\n"
	"ConstrainCores=yes\n"
	"ConstrainDevices=yes\n"
	"ConstrainRAMSpace=yes\n"
	"ConstrainSwapSpace=yes\n",
	"cgroup",
};

void cod_confinement_add_settings(char **text, bool real_machines)
{
	const struct machinery *machinery = real_machines ? &machines : &containers;
	cod_append(text, "\n%s", machinery->settings);
	/* Also with no accounting, as sstat shows what it gathers. */
	cod_append(text, "JobAcctGatherType=jobacct_gather/%s\n", machinery->gatherer);
}

static bool has_mount_within(const struct cod_spec *spec, const char *folder)
{
	cod_each (mount, spec->mounts) {
		const char *rest = cod_after(mount->path, folder);
		if (rest && (*rest == '\0' || *rest == '/'))
			return true;
	}
	return false;
}

static char *job_container_conf(const struct cod_spec *spec)
{
	cod_autofree char *folders = NULL;
	for (const char *const *folder = COD_ARGV("/tmp", "/var/tmp", "/dev/shm"); *folder; folder++)
		if (!has_mount_within(spec, *folder)) /* which the job's own folder would hide */
			cod_append_item(&folders, ",", *folder);
	if (!folders)
		return cod_copy("BasePath=none\n");
	return cod_format("AutoBasePath=true\n"
	                  "BasePath=" COD_JOB_TMP_FOLDER "\n"
	                  "Dirs=%s\n"
	                  "# A running job sees what is mounted later, by cod update or by an automounter.\n"
	                  "Shared=true\n",
	                  folders);
}

static bool put(const char *folder, const char *name, const char *text, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/%s", folder, name);
	return cod_file_put(path, text, 0644, err);
}

bool cod_confinement_write_files(const struct cod_spec *spec, bool real_machines, const char *folder,
                                 struct cod_error *err)
{
	if (!real_machines)
		return put(folder, "cgroup.conf", containers.cgroup_conf, err);

	if (!put(folder, "cgroup.conf", machines.cgroup_conf, err))
		return false;

	cod_autofree char *private_folders = job_container_conf(spec);
	return put(folder, "job_container.conf", private_folders, err);
}
