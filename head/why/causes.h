/* The parts of an explanation. Each is true if it has found the cause, and has then written it into @why. */
#pragma once

#include "head/why/explain.h"

/* Sets the cause, and the sentence to "Job ID " and the rest, with a full stop. It is true. */
bool cod_why_say(struct cod_why *why, enum cod_job_cause cause, const char *format, ...) COD_PRINTF(3);

/* A cap or a budget of the job's user, account or QOS. */
bool cod_why_blame_limits(const struct cod_why_facts *facts, struct cod_why *why);
/* Too few nodes are open to the job, because a group cannot grow. */
bool cod_why_blame_growth(const struct cod_why_facts *facts, struct cod_why *why);
/* For a job that has claimed machines which are not up yet. It is always true. */
bool cod_why_blame_boot(const struct cod_why_facts *facts, struct cod_why *why);
/* For a job that nothing but the lack of free nodes keeps waiting. It is always true. */
bool cod_why_blame_nodes(const struct cod_why_facts *facts, struct cod_why *why);
