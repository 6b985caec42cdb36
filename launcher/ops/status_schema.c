/* A status as `cod status --json` prints it. What the head has not said is left out, and does not show as zero. */
#include "launcher/ops/status.h"

const char *const cod_condition_names[] = {
	[COD_CONDITION_STARTING] = "starting",
	[COD_CONDITION_RUNNING] = "running",
	[COD_CONDITION_STOPPED] = "stopped",
	[COD_CONDITION_FAILED] = "failed",
	[COD_CONDITION_UNREACHABLE] = "unreachable",
	[COD_CONDITION_NOT_LAUNCHED] = "external",
	[COD_CONDITION_DAMAGED] = "damaged",
	[COD_CONDITION_HOME_KEPT] = "home-kept",
	[COD_CONDITION_BACKUP_KEPT] = "backup-kept",
	[COD_CONDITION_DELETED] = "deleted",
	NULL,
};

static json_t *write_pause(const struct cod_field *field, const void *object)
{
	const struct cod_overview *overview = object;
	const bool *is_paused = cod_field_member(field, object);
	return overview->head_is_current ? json_boolean(*is_paused) : NULL;
}

static const struct cod_field overview_fields[] = {
	COD_POINTER(struct cod_overview, usage, "usage", &cod_usage_schema),
	COD_FIELD(struct cod_overview, generation, "generation"),
	COD_INLINE(struct cod_overview, patches, &cod_patch_status_schema),
	COD_FIELD(struct cod_overview, stops_in_s, "stops_in_s"),
	COD_FIELD(struct cod_overview, running_for_s, "running_for_s"),
	COD_FIELD(struct cod_overview, last_backup, "last_backup"),
	COD_FIELD(struct cod_overview, backup_age_s, "backup_age_s"),
	COD_FIELD(struct cod_overview, scheduling_paused, "scheduling_paused", .always = true, .write = write_pause),
	COD_FIELD(struct cod_overview, growth_paused, "growth_paused", .always = true, .write = write_pause),
	{ 0 },
};

const struct cod_schema cod_overview_schema = { .size = sizeof(struct cod_overview), .fields = overview_fields };

static json_t *write_text_or_null(const struct cod_field *field, const void *object)
{
	char *const *text = cod_field_member(field, object);
	return *text ? json_string(*text) : json_null();
}

/* The head, and a node that has not joined, have only these. */
static const struct cod_field brief_fields[] = {
	COD_FIELD(struct cod_node_status, name, "name", .always = true, .write = write_text_or_null),
	COD_FIELD(struct cod_node_status, instance, "instance", .always = true),
	COD_FIELD(struct cod_node_status, address, "address", .always = true),
	COD_FIELD(struct cod_node_status, group, "group", .always = true, .write = write_text_or_null),
	COD_ENUM(struct cod_node_status, state, "state", cod_node_state_names, .always = true),
	COD_FIELD(struct cod_node_status, timings, "timings", .always = true),
	COD_FIELD(struct cod_node_status, pid, "pid"),
	COD_FIELD(struct cod_node_status, public_address, "public_address"),
	COD_FIELD(struct cod_node_status, error, "error"),
	{ 0 },
};

static const struct cod_schema brief_schema = { .size = sizeof(struct cod_node_status), .fields = brief_fields };

static json_t *write_nodes(const struct cod_field *field, const void *object)
{
	const struct cod_node_statuses *nodes = cod_field_member(field, object);
	json_t *array = json_array();
	cod_each (node, *nodes)
		json_array_append_new(array, cod_schema_to_json(node->name ? field->schema : &brief_schema, node));
	return array;
}

static json_t *write_lost_jobs(const struct cod_field *field, const void *object)
{
	const struct cod_status *status = object;
	if (!status->overview.head_is_current)
		return NULL;

	json_t *array = json_array();
	cod_each (job, status->lost_jobs)
		json_array_append_new(array, cod_schema_to_json(field->schema, job));
	return array;
}

static const struct cod_field status_fields[] = {
	COD_FIELD(struct cod_status, name, "name", .always = true),
	COD_FIELD(struct cod_status, id, "id", .always = true),
	COD_FIELD(struct cod_status, provider, "provider", .always = true),
	COD_FIELD(struct cod_status, created, "created", .always = true),
	COD_ENUM(struct cod_status, state, "state", cod_condition_names, .always = true),
	COD_POINTER(struct cod_status, head, "head", &brief_schema, .always = true),
	COD_LIST(struct cod_status, nodes, "nodes", &cod_node_status_schema, .always = true, .write = write_nodes),
	COD_LIST(struct cod_status, groups, "groups", &cod_group_status_schema, .always = true),
	COD_LIST(struct cod_status, events, "events", &cod_event_schema, .always = true),
	COD_LIST(struct cod_status, budgets, "budgets", &cod_budget_use_schema),
	COD_LIST(struct cod_status, alerts, "alerts", &cod_alert_schema),
	COD_OBJECT(struct cod_status, mail, "mail", &cod_delivery_report_schema),
	COD_OBJECT(struct cod_status, webhook, "webhook", &cod_delivery_report_schema),
	COD_INLINE(struct cod_status, disks, &cod_disk_report_schema),
	COD_INLINE(struct cod_status, overview, &cod_overview_schema),
	COD_LIST(struct cod_status, lost_jobs, "lost_jobs", &cod_lost_job_schema, .always = true,
	         .write = write_lost_jobs),
	COD_FIELD(struct cod_status, problems, "problems", .always = true),
	COD_FIELD(struct cod_status, damage, "damage"),
	{ 0 },
};

const struct cod_schema cod_status_schema = { .size = sizeof(struct cod_status), .fields = status_fields };

static const struct cod_field state_change_fields[] = {
	COD_FIELD(struct cod_state_change, name, "name", .always = true),
	COD_ENUM(struct cod_state_change, state, "state", cod_condition_names, .always = true),
	{ 0 },
};

const struct cod_schema cod_state_change_schema = {
	.size = sizeof(struct cod_state_change),
	.fields = state_change_fields,
};
