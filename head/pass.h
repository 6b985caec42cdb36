/* One pass of the reconciler: look, plan, act. */
#pragma once

#include "head/group_calls.h"
#include "head/plan/plan.h"

/* What passes work with, and the little that one leaves for the next. */
struct cod_pass_context {
	const struct cod_spec *spec;
	struct cod_roster *roster;
	struct cod_instance_cache *instance_cache;
	struct cod_group_calls *calls; /* NULL where no group is autoscaled */
	struct cod_shape own_shape;
	int notify; /* an eventfd, which is added to whenever members may have been admitted; or -1 */

	bool slurm_answered;
	bool has_followed_traits; /* the Slurm nodes have been compared with their groups' features and GRES */
	struct cod_named_numbers default_memory;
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
	bool opening;  /* an autoscaled group lacks Slurm nodes */
	struct cod_view view;
	struct cod_spare_names spare_names; /* as in the plan */
	struct cod_sick_nodes sick;         /* the same */
	char error[512];                    /* "" if all went well */
};

void cod_pass_context_free(struct cod_pass_context *context);
void cod_pass_run(struct cod_pass_context *context, struct cod_outcome *ret);
/* In an autoscaled group, has @joiner ask for a spare node's name: first of all, one that a job is waiting on. */
void cod_outcome_offer_name(const struct cod_outcome *outcome, struct cod_roster *roster, struct cod_member *joiner);
void cod_outcome_free(struct cod_outcome *outcome);

/*
 * Fills in *@ret with the members as they are now and the view of @outcome, for a caller outside the reconciler. The
 * world borrows that view, so only its members are to be freed.
 */
bool cod_outcome_world(const struct cod_outcome *outcome, const struct cod_spec *spec, struct cod_roster *roster,
                       struct cod_world *ret, struct cod_error *err);

/* How often each of @nodes members is to send a heartbeat. */
int64_t cod_heartbeat_ms(const struct cod_spec *spec, size_t nodes);
