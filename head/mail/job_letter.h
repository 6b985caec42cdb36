/* The mail about a job, from what slurmctld gives its MailProg. */
#pragma once

#include "head/mail/letter.h"

#define COD_JOB_RECIPIENTS_MAX 10

struct cod_letters {
	struct cod_letter *items;
	size_t count;
};

void cod_letters_clear(struct cod_letters *letters);

/*
 * Adds a letter for each of @recipients, which is the value of --mail-user. The body comes from the SLURM_JOB_
 * variables of the environment. All of these hold users' text.
 */
void cod_job_letters_make(const char *subject, const char *recipients, struct cod_letters *ret);
