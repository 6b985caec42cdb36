#include "head/slurm/job_settings.h"

static const char settings[] = "MailProg=/bin/true\n"
			       "MpiDefault=pmix\n"
			       "EnforcePartLimits=ALL\n";

static const char accounting_settings[] = "AccountingStorageType=accounting_storage/slurmdbd\n"
					  "AccountingStorageEnforce=associations,limits\n"
					  "PriorityType=priority/multifactor\n"
					  "PriorityWeightFairshare=10000\n"
					  "PriorityWeightAge=1000\n";

void cod_job_settings_add(char **text, const json_t *spec, bool real_machines)
{
	(void)real_machines;
	cod_append(text, "\n%s", settings);
	if (cod_json_flag(spec, "accounting"))
		cod_append(text, "\n%s", accounting_settings);
}
