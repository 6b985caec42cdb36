/* What a node has found out about itself: whether it is fit for jobs, and whether its owner needs it. */
#pragma once

#include "cluster/group.h"
#include "cluster/protocol.h"

/* With cod's marks before it, a reason still fits into what the head reads of a Slurm node. */
#define COD_HEALTH_REASON_MAX 100

/*
 * A FIFO on each node. When a job ends, its epilog writes a line with its own pid and the job's GPUs, if it had any.
 * It then waits for SIGURG, which does no harm to a stranger that has that pid by then.
 */
#define COD_EPILOG_FIFO COD_MACHINE_RUN "/ended-jobs"

enum cod_health_verdict {
	COD_HEALTH_UNKNOWN,
	COD_HEALTH_GOOD,
	/* The rest name the check that has failed. */
	COD_HEALTH_MOUNT,
	COD_HEALTH_DISK,
	COD_HEALTH_HOST_DISK, /* the disk of the computer that all local machines share */
	COD_HEALTH_GPU,
	COD_HEALTH_SCRIPT,
	COD_HEALTH_COUNT,
};

enum cod_owner {
	COD_OWNER_AWAY,
	COD_OWNER_PRESENT,
	COD_OWNER_COMPUTING,
};

struct cod_health {
	enum cod_health_verdict verdict;
	char reason[COD_HEALTH_REASON_MAX + 1]; /* "" unless it is sick */
	enum cod_owner owner;
};

/* Reading makes the reason one line of printable text. */
extern const struct cod_schema cod_health_schema;

static inline bool cod_health_is_bad(const struct cod_health *health)
{
	return health->verdict > COD_HEALTH_GOOD;
}

/* Sets the verdict and the reason. It is false, so that a check fails in one line. */
bool cod_health_fail(struct cod_health *health, enum cod_health_verdict verdict, const char *format, ...) COD_PRINTF(3);

/* A group's settings, or their defaults. */
int64_t cod_health_interval_ms(const struct cod_group *group);
int64_t cod_health_timeout_ms(const struct cod_group *group);
int64_t cod_owner_quiet_ms(const struct cod_group *group);
