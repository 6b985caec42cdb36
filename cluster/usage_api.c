#include "cluster/usage_api.h"

#include "common/clock.h"

const char *const cod_usage_key_names[] = {
	[COD_USAGE_BY_USER] = "user",
	[COD_USAGE_BY_ACCOUNT] = "account",
	[COD_USAGE_BY_GROUP] = "group",
	NULL,
};

static const struct cod_field request_fields[] = {
	COD_ENUM(struct cod_usage_request, by, "by", cod_usage_key_names, .required = true),
	COD_INLINE(struct cod_usage_request, period, &cod_period_schema),
	{ 0 },
};
static const struct cod_schema request_schema = { .size = sizeof(struct cod_usage_request), .fields = request_fields };

static json_t *write_dollars(const struct cod_field *field, const void *object)
{
	(void)field;
	const struct cod_usage_row *row = object;
	return row->lacks_price ? json_null() : json_real(row->known_dollars);
}

static bool read_dollars(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	(void)field;
	(void)err;
	struct cod_usage_row *row = object;
	row->lacks_price = !json_is_number(value);
	return true;
}

static json_t *write_gpu_hours(const struct cod_field *field, const void *object)
{
	(void)field;
	const struct cod_usage_row *row = object;
	return row->lacks_gpu_hours ? json_null() : json_real(row->gpu_hours);
}

static bool read_gpu_hours(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	struct cod_usage_row *row = object;
	row->lacks_gpu_hours = !json_is_number(value);
	return row->lacks_gpu_hours || cod_field_from_json(field, value, object, err);
}

static const struct cod_field row_fields[] = {
	COD_FIELD(struct cod_usage_row, name, "name"),
	COD_FIELD(struct cod_usage_row, jobs, "jobs", .always = true),
	COD_FIELD(struct cod_usage_row, cpu_hours, "cpu_hours", .always = true),
	COD_FIELD(struct cod_usage_row, gpu_hours, "gpu_hours", .always = true, .read = read_gpu_hours,
	          .write = write_gpu_hours),
	COD_FIELD(struct cod_usage_row, lacks_gpu_hours, NULL),
	COD_FIELD(struct cod_usage_row, node_hours, "node_hours", .always = true),
	COD_FIELD(struct cod_usage_row, lacks_price, "dollars", .always = true, .read = read_dollars,
	          .write = write_dollars),
	COD_FIELD(struct cod_usage_row, known_dollars, "known_dollars", .always = true),
	{ 0 },
};
static const struct cod_schema row_schema = { .size = sizeof(struct cod_usage_row), .fields = row_fields };

static const struct cod_field report_fields[] = {
	COD_ENUM(struct cod_usage_report, by, "by", cod_usage_key_names, .required = true),
	COD_INLINE(struct cod_usage_report, period, &cod_period_schema),
	COD_LIST(struct cod_usage_report, rows, "rows", &row_schema, .always = true),
	COD_OBJECT(struct cod_usage_report, idle, "idle", &row_schema, .always = true),
	COD_OBJECT(struct cod_usage_report, head, "head", &row_schema, .always = true),
	COD_OBJECT(struct cod_usage_report, total, "total", &row_schema, .always = true),
	COD_FIELD(struct cod_usage_report, head_hours, "head_hours", .always = true),
	COD_FIELD(struct cod_usage_report, estimated_before_s, "estimated_before_s"),
	{ 0 },
};
const struct cod_schema cod_usage_report_schema = { .size = sizeof(struct cod_usage_report), .fields = report_fields };

static const struct cod_field budget_fields[] = {
	COD_FIELD(struct cod_budget_request, budget, "budget", .required = true),
	{ 0 },
};
static const struct cod_schema budget_schema = { .size = sizeof(struct cod_budget_request), .fields = budget_fields };

const struct cod_route cod_route_usage = {
	.name = "usage", .request = &request_schema, .reply = &cod_usage_report_schema, .timeout_ms = 10 * COD_MINUTE
};
const struct cod_route cod_route_machine_time = { .name = "machine-time",
	                                          .request = &cod_period_schema,
	                                          .reply = &cod_machine_time_schema };
const struct cod_route cod_route_cluster_budget = { .name = "cluster-budget",
	                                            .request = &budget_schema,
	                                            .reply = &cod_budget_use_schema };
