#include "cluster/why_api.h"

static const struct cod_field request_fields[] = {
	COD_FIELD(struct cod_why_request, job, "job", .required = true),
	{ 0 },
};
static const struct cod_schema request_schema = { .size = sizeof(struct cod_why_request), .fields = request_fields };

static const char *const cause_names[] = {
	[COD_CAUSE_OTHER] = "other",
	[COD_CAUSE_RUNNING] = "running",
	[COD_CAUSE_ENDED] = "ended",
	[COD_CAUSE_HELD] = "held",
	[COD_CAUSE_LOCKED] = "locked",
	[COD_CAUSE_DEPENDENCY] = "dependency",
	[COD_CAUSE_BEGIN_TIME] = "begin-time",
	[COD_CAUSE_CAP] = "cap",
	[COD_CAUSE_BUDGET] = "budget",
	[COD_CAUSE_PARTITION] = "partition",
	[COD_CAUSE_BOOTING] = "booting",
	[COD_CAUSE_QUOTA] = "quota",
	[COD_CAUSE_CAPACITY] = "capacity",
	[COD_CAUSE_PROVIDER] = "provider",
	[COD_CAUSE_HOOK] = "hook",
	[COD_CAUSE_BOOT_FAILURE] = "boot-failure",
	[COD_CAUSE_MAX_NODES] = "max-nodes",
	[COD_CAUSE_NODES_OUT] = "nodes-out",
	[COD_CAUSE_PRIORITY] = "priority",
	[COD_CAUSE_RESOURCES] = "resources",
	NULL,
};

static const struct cod_field why_fields[] = {
	COD_FIELD(struct cod_why, job, "job", .required = true),
	COD_FIELD(struct cod_why, state, "state", .required = true),
	COD_FIELD(struct cod_why, reason, "reason", .always = true),
	COD_ENUM(struct cod_why, cause, "cause", cause_names, .always = true),
	COD_FIELD(struct cod_why, text, "text", .required = true),
	COD_FIELD(struct cod_why, detail, "detail"),
	{ 0 },
};
const struct cod_schema cod_why_schema = { .size = sizeof(struct cod_why), .fields = why_fields };

const struct cod_route cod_route_why = { .name = "why", .request = &request_schema, .reply = &cod_why_schema };

bool cod_job_id_check(const char *job, struct cod_error *err)
{
	if (!cod_matches(job, "[1-9][0-9]{0,8}([_+][0-9]{1,9})?"))
		return cod_fail_usage(err, "'%.80s' is not a job's id; give one as squeue shows it, such as 12 or 12_3",
		                      job);
	return true;
}

void cod_why_print(const struct cod_why *why, bool as_json)
{
	if (as_json) {
		cod_schema_print(&cod_why_schema, why);
		return;
	}

	cod_autofree char *text = cod_format("%s\n", why->text);
	if (why->detail)
		cod_append(&text, "%s\n", why->detail);
	fputs(cod_printable(text), stdout);
}
