#include "head/slurm/queue.h"

#include "common/process.h"

bool cod_slurm_has_jobs(const char *partition, bool *ret, struct cod_error *err)
{
	cod_autofree char *selector = partition ? cod_format("--partition=%s", partition) : NULL;
	cod_autofree char *jobs = NULL;
	struct cod_command list = { .argv = COD_ARGV("squeue", "--all", "--noheader", selector) };
	if (!cod_process_run(&list, &jobs, err))
		return false;

	*ret = *cod_trim(jobs);
	return true;
}
