/* What squeue, sinfo, scontrol and sacct say of a job, on its way into the sentence of `cod why`. */
#include "head/why/explain.h"
#include "tests/fuzz/fuzz.h"

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	struct cod_error err = { 0 };
	cod_auto(cod_why_facts, facts);
	if (!fuzz_explained(cod_job_facts_read("7", &facts.job, &err), &err))
		return;

	cod_job_facts_read_nodes(&facts.job, &facts.nodes);
	cod_job_facts_read_partitions(&facts.partitions);
	cod_job_facts_read_limits(&facts.job, &facts.limits);

	cod_auto(cod_why, why);
	cod_why_explain(&facts, &why);
	fuzz_check(cod_after(why.text, "Job ") && !strpbrk(why.text, "\n\033"));
}
