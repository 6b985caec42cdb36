#include "cluster/status.h"

const char *const cod_node_state_names[] = {
	[COD_NODE_BOOTING] = "booting",
	[COD_NODE_IDLE] = "idle",
	[COD_NODE_BUSY] = "busy",
	[COD_NODE_DRAINING] = "draining",
	[COD_NODE_FAILED] = "failed",
	[COD_NODE_LOST] = "lost",
	NULL,
};

static const struct cod_field node_fields[] = {
	COD_FIELD(struct cod_node_status, name, "name", .required = true),
	COD_FIELD(struct cod_node_status, instance, "instance", .required = true),
	COD_FIELD(struct cod_node_status, address, "address", .always = true),
	COD_FIELD(struct cod_node_status, group, "group", .required = true),
	COD_ENUM(struct cod_node_status, state, "state", cod_node_state_names, .required = true),
	COD_FIELD(struct cod_node_status, has_jobs, "has_jobs", .always = true),
	COD_FIELD(struct cod_node_status, cpus, "cpus", .always = true),
	COD_FIELD(struct cod_node_status, memory_mib, "memory_mib", .always = true),
	COD_FIELD(struct cod_node_status, timings, "timings", .always = true),
	COD_FIELD(struct cod_node_status, reason, "reason"),
	COD_FIELD(struct cod_node_status, gpus, "gpus", .always = true),
	COD_FIELD(struct cod_node_status, error, "error"),
	COD_FIELD(struct cod_node_status, hook_has_failed, "hook_has_failed"),
	COD_FIELD(struct cod_node_status, accounts, "accounts"),
	COD_FIELD(struct cod_node_status, host_key, "host_key", .always = true),
	COD_FIELD(struct cod_node_status, change_pending, "change_pending"),
	COD_FIELD(struct cod_node_status, needs_drain, "needs_drain"),
	COD_FIELD(struct cod_node_status, closed_by_admin, "closed_by_admin"),
	COD_FIELD(struct cod_node_status, is_kept_out, "kept_out"),
	COD_FIELD(struct cod_node_status, sickness, "unhealthy"),
	COD_FIELD(struct cod_node_status, awaits_replacement, "awaits_replacement"),
	COD_FIELD(struct cod_node_status, slurmd_started_s, "slurmd_started"),
	COD_FIELD(struct cod_node_status, pid, "pid"),
	COD_FIELD(struct cod_node_status, public_address, "public_address"),
	{ 0 },
};
const struct cod_schema cod_node_status_schema = { .size = sizeof(struct cod_node_status), .fields = node_fields };

static const char *const setback_names[] = {
	[COD_SETBACK_NONE] = "",
	[COD_SETBACK_QUOTA] = "quota",
	[COD_SETBACK_CAPACITY] = "capacity",
	[COD_SETBACK_PROVIDER] = "provider",
	[COD_SETBACK_HOOK] = "hook",
	[COD_SETBACK_BOOT] = "boot",
	NULL,
};

static const struct cod_field group_fields[] = {
	COD_FIELD(struct cod_group_status, name, "name", .required = true),
	COD_FIELD(struct cod_group_status, min_nodes, "min_nodes", .always = true),
	COD_FIELD(struct cod_group_status, max_nodes, "max_nodes", .always = true),
	COD_FIELD(struct cod_group_status, problem, "problem"),
	COD_ENUM(struct cod_group_status, setback, "setback", setback_names),
	{ 0 },
};
const struct cod_schema cod_group_status_schema = { .size = sizeof(struct cod_group_status), .fields = group_fields };

static const struct cod_field usage_fields[] = {
	COD_FIELD(struct cod_usage, node_hours, "node_hours", .always = true),
	COD_FIELD(struct cod_usage, head_hours, "head_hours", .always = true),
	COD_FIELD(struct cod_usage, dollars, "dollars"),
	{ 0 },
};
const struct cod_schema cod_usage_schema = { .size = sizeof(struct cod_usage), .fields = usage_fields };

static const struct cod_field event_fields[] = {
	COD_FIELD(struct cod_event, time, "time", .always = true),
	COD_FIELD(struct cod_event, kind, "kind", .always = true),
	COD_FIELD(struct cod_event, subject, "subject", .always = true),
	COD_FIELD(struct cod_event, text, "text", .always = true),
	{ 0 },
};
const struct cod_schema cod_event_schema = { .size = sizeof(struct cod_event), .fields = event_fields };

static const struct cod_field lost_job_fields[] = {
	COD_FIELD(struct cod_lost_job, id, "id", .required = true),
	COD_FIELD(struct cod_lost_job, user, "user"),
	COD_FIELD(struct cod_lost_job, folder, "folder"),
	COD_FIELD(struct cod_lost_job, time, "time", .required = true),
	{ 0 },
};
const struct cod_schema cod_lost_job_schema = { .size = sizeof(struct cod_lost_job), .fields = lost_job_fields };

static bool read_nodes(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	struct cod_head_status *status = object;
	status->answered = value;
	return cod_field_from_json(field, value, object, err);
}

static bool read_scheduling_paused(const struct cod_field *field, const json_t *value, void *object,
                                   struct cod_error *err)
{
	struct cod_head_status *status = object;
	status->is_current = value;
	return cod_field_from_json(field, value, object, err);
}

static const struct cod_field patch_fields[] = {
	COD_FIELD(struct cod_patch_status, image_age_s, "image_age_s"),
	COD_FIELD(struct cod_patch_status, checked_ago_s, "updates_checked_ago_s"),
	COD_FIELD(struct cod_patch_status, check_has_failed, "updates_failed"),
	COD_FIELD(struct cod_patch_status, wants_reboot, "reboot_wanted"),
	COD_FIELD(struct cod_patch_status, reboot_packages, "reboot_packages"),
	{ 0 },
};
const struct cod_schema cod_patch_status_schema = { .size = sizeof(struct cod_patch_status), .fields = patch_fields };

static const struct cod_field host_fields[] = {
	COD_FIELD(struct cod_head_status, error, "error"),
	COD_POINTER(struct cod_head_status, boot, "boot", &cod_boot_report_schema),
	COD_FIELD(struct cod_head_status, daemon_failure, "daemon_failure"),
	COD_FIELD(struct cod_head_status, running_for_s, "running_for_s"),
	COD_FIELD(struct cod_head_status, stops_in_s, "stops_in_s"),
	COD_LIST(struct cod_head_status, budgets, "budgets", &cod_budget_use_schema),
	COD_LIST(struct cod_head_status, alerts, "alerts", &cod_alert_schema),
	COD_OBJECT(struct cod_head_status, mail, "mail", &cod_delivery_report_schema),
	COD_OBJECT(struct cod_head_status, webhook, "webhook", &cod_delivery_report_schema),
	COD_INLINE(struct cod_head_status, disks, &cod_disk_report_schema),
	COD_OBJECT(struct cod_head_status, backups, "backups", &cod_backup_report_schema),
	COD_INLINE(struct cod_head_status, patches, &cod_patch_status_schema),
	COD_FIELD(struct cod_head_status, generation, "generation"),
	{ 0 },
};
static const struct cod_schema host_schema = { .size = sizeof(struct cod_head_status),
	                                       .fields = host_fields,
	                                       .version = COD_PROTOCOL_VERSION };

static const struct cod_field *next_host_field(const struct cod_field *previous)
{
	const struct cod_field *next = previous ? previous + 1 : host_fields;
	return next->type == COD_FIELD_END ? NULL : next;
}

static const struct cod_field status_fields[] = {
	COD_FIELD(struct cod_head_status, answered, NULL),
	COD_FIELD(struct cod_head_status, is_current, NULL),
	COD_FIELD(struct cod_head_status, pass, "pass", .always = true),
	COD_FIELD(struct cod_head_status, slurm_answers, "slurm_answers", .always = true),
	COD_FIELD(struct cod_head_status, settled, "settled", .always = true),
	COD_LIST(struct cod_head_status, nodes, "nodes", &cod_node_status_schema, .always = true, .read = read_nodes),
	COD_FIELD(struct cod_head_status, opening, "opening", .always = true),
	COD_FIELD(struct cod_head_status, scheduling_paused, "scheduling_paused", .always = true,
	          .read = read_scheduling_paused),
	COD_FIELD(struct cod_head_status, growth_paused, "growth_paused", .always = true),
	COD_LIST(struct cod_head_status, lost_jobs, "lost_jobs", &cod_lost_job_schema, .always = true),
	COD_LIST(struct cod_head_status, groups, "groups", &cod_group_status_schema, .always = true),
	COD_POINTER(struct cod_head_status, usage, "usage", &cod_usage_schema),
	COD_LIST(struct cod_head_status, events, "events", &cod_event_schema, .always = true),
	{ 0 },
};
const struct cod_schema cod_head_status_schema = { .size = sizeof(struct cod_head_status),
	                                           .fields = status_fields,
	                                           .version = COD_PROTOCOL_VERSION,
	                                           .what = "the head's status",
	                                           .next_field = next_host_field };

const struct cod_schema *cod_head_status_schema_for(const struct cod_head_status *status)
{
	return status->answered ? &cod_head_status_schema : &host_schema;
}

void cod_lost_jobs_clear(struct cod_lost_jobs *jobs)
{
	cod_schema_clear_list(&cod_lost_job_schema, jobs);
}
