#include "cluster/locks_api.h"

#include "common/clock.h"

static const struct cod_field jobs_fields[] = {
	COD_FIELD(struct cod_running_jobs, user, "user", .required = true),
	COD_FIELD(struct cod_running_jobs, requeueable, "requeueable"),
	COD_FIELD(struct cod_running_jobs, others, "others"),
	{ 0 },
};
static const struct cod_schema jobs_schema = { .size = sizeof(struct cod_running_jobs), .fields = jobs_fields };

static const struct cod_field reply_fields[] = {
	COD_LIST(struct cod_running_jobs_reply, users, "users", &jobs_schema, .always = true),
	{ 0 },
};
const struct cod_schema cod_running_jobs_reply_schema = { .size = sizeof(struct cod_running_jobs_reply),
	                                                  .fields = reply_fields };

const struct cod_route cod_route_running_jobs = { .name = "running-jobs", .reply = &cod_running_jobs_reply_schema };
const struct cod_route cod_route_follow_locks = { .name = "follow-locks", .timeout_ms = 30 * COD_MINUTE };
