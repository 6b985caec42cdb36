#include "head/slurm/confinement.h"

#include "common/file.h"

/* A credential's life is also how long a requeued job waits. Machines with clocks of their own need some slack. */
static const struct machinery {
	const char *settings, *cgroup_conf, *gatherer;
} containers = {
	"ProctrackType=proctrack/linuxproc\n"
	"TaskPlugin=task/none\n"
	"AuthInfo=cred_expire=10\n",
	"CgroupPlugin=disabled\n",
	"linux",
}, machines = {
	"ProctrackType=proctrack/cgroup\n"
	"TaskPlugin=task/cgroup,task/affinity\n"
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

void cod_confinement_add_settings(char **text, const json_t *spec, bool real_machines)
{
	const struct machinery *machinery = real_machines ? &machines : &containers;
	cod_append(text, "\n%s", machinery->settings);
	if (cod_json_flag(spec, "accounting"))
		cod_append(text, "JobAcctGatherType=jobacct_gather/%s\n", machinery->gatherer);
}

bool cod_confinement_write_files(const json_t *spec, bool real_machines, const char *folder, struct cod_error *err)
{
	(void)spec;
	cod_autofree char *path = cod_format("%s/cgroup.conf", folder);
	return cod_file_put(path, (real_machines ? machines : containers).cgroup_conf, 0644, err);
}
