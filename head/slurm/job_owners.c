#include "head/slurm/job_owners.h"

#include "common/process.h"

bool cod_slurm_list_job_owners(struct cod_strings *ret, struct cod_error *err)
{
	cod_autofree char *names = NULL;
	struct cod_command command = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--format=%u") };
	if (!cod_process_run(&command, &names, err))
		return false;

	cod_strings_split(ret, names, "\n");
	return true;
}
