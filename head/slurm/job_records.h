/* The three forms in which Slurm tells of a job's run. A record that cannot be read is left out. */
#pragma once

#include "head/slurm/job_usage.h"

/* For squeue's --Format, with SLURM_TIME_FORMAT=%s. */
#define COD_RUNNING_JOB_FORMAT                                                                                         \
	"JobID:|,HetJobID:|,UserID:|,UserName:|,Account:|,Partition:|,NodeList:|,tres-alloc:|,StartTime:|,TimeUsed:|"

/* It cuts up @line, into which *@ret then points. */
bool cod_job_record_parse_running(char *line, int64_t now_s, struct cod_job_run *ret);

/* The SQL for the runs in @period that have ended. */
char *cod_job_records_query(const char *cluster, struct cod_period period);
/* Reads the answer, as `mariadb --batch` prints it. */
void cod_job_records_read_answer(FILE *answer, cod_job_run_visitor *visit, void *context);

/* Reads what jobcomp/filetxt has written. */
void cod_job_records_read_log(FILE *log, cod_job_run_visitor *visit, void *context);
