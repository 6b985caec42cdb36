/* What slurmctld has left in its own folder. It saves its queue at most every 5 s, but a batch script at once. */
#pragma once

#include "common/json.h"

#define COD_SLURMCTLD_STATE "/var/lib/slurm/slurmctld"

/* The id that the saved queue would give to the next job; 0 if there is no saved queue. */
int64_t cod_saved_next_job_id(void);
/* When it last saved its nodes' records; 0 if it never has. */
int64_t cod_saved_nodes_time_s(void);
/* The batch jobs from @first_id on that have a script there, each with its "id" and perhaps its "user" and "folder". */
json_t *cod_saved_scripts(int64_t first_id);
/* Has the disk hold a batch job's folder before sbatch is answered, where the file system can. */
void cod_saved_scripts_make_durable(void);
