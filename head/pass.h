/* One pass of the reconciler: look, plan, act. */
#pragma once

#include "head/group_calls.h"
#include "head/plan/plan.h"

/* What passes work with, and the little that one leaves for the next. */
struct cod_pass_context {
	const json_t *spec;
	struct cod_roster *roster;
	struct cod_instance_cache *census;
	struct cod_group_calls *calls; /* NULL where no group is autoscaled */
	struct cod_shape own_shape;
	int notify; /* an eventfd, which is added to whenever members may have been admitted; or -1 */

	bool slurm_answered;
	json_t *default_memory;
	int64_t partitions_read_at;
	int64_t paused_since; /* as in the world */
	int64_t recovered_at_s;
	struct cod_jobs jobs; /* as they last were */
	int64_t jobs_due_at;
	int64_t idle_until; /* it does nothing before then, so that the members of a lost roster can join again */
};

/* What a pass saw. */
struct cod_outcome {
	int64_t pass;
	bool settled;  /* it found nothing to do */
	bool restless; /* there is reason to look again soon */
	bool paused;   /* the partitions start no job yet, after a crash */
	bool opening;  /* an autoscaled group lacks records */
	struct cod_view view;
	json_t *names;   /* as in the plan */
	char error[512]; /* "" if all went well */
};

void cod_pass_context_free(struct cod_pass_context *context);
void cod_pass_run(struct cod_pass_context *context, struct cod_outcome *ret);
/* In an autoscaled group, has @joiner ask for a spare record's name: first of all, one that a job is waiting on. */
void cod_outcome_offer_name(const struct cod_outcome *outcome, struct cod_roster *roster, struct cod_member *joiner);
void cod_outcome_free(struct cod_outcome *outcome);

/* How often each of @nodes members is to send a heartbeat. */
int64_t cod_heartbeat_ms(const json_t *spec, size_t nodes);
