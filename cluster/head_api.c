#include "cluster/head_api.h"

#include "common/clock.h"

const char *const cod_mark_names[] = {
	[COD_MARK_ACTIVE] = "active",
	[COD_MARK_RETIRING] = "retiring",
	[COD_MARK_OUTDATED] = "outdated",
	[COD_MARK_GONE] = "gone",
	NULL,
};

static const char *const apply_mode_names[] = {
	[COD_APPLY_ALL] = "all",       [COD_APPLY_USERS_ONLY] = "users-only", [COD_APPLY_TRY] = "try",
	[COD_APPLY_REPAIR] = "repair", [COD_APPLY_IF_AWAITED] = "if-awaited", NULL,
};

static const struct cod_field names_fields[] = {
	COD_FIELD(struct cod_names_request, names, "names"),
	{ 0 },
};
const struct cod_schema cod_names_request_schema = { .size = sizeof(struct cod_names_request), .fields = names_fields };

static const struct cod_field status_fields[] = {
	COD_FIELD(struct cod_status_request, pass, "pass"),
	{ 0 },
};
static const struct cod_schema status_schema = { .size = sizeof(struct cod_status_request), .fields = status_fields };

static const struct cod_field mark_fields[] = {
	COD_ENUM(struct cod_mark_request, mark, "mark", cod_mark_names, .required = true),
	COD_FIELD(struct cod_mark_request, instances, "instances"),
	{ 0 },
};
static const struct cod_schema mark_schema = { .size = sizeof(struct cod_mark_request), .fields = mark_fields };

static const struct cod_field growth_fields[] = {
	COD_FIELD(struct cod_growth_request, paused, "paused", .required = true),
	{ 0 },
};
static const struct cod_schema growth_schema = { .size = sizeof(struct cod_growth_request), .fields = growth_fields };

static const struct cod_field token_fields[] = {
	COD_FIELD(struct cod_token_request, hash, "hash", .required = true),
	COD_FIELD(struct cod_token_request, overlap_s, "overlap"),
	{ 0 },
};
static const struct cod_schema token_schema = { .size = sizeof(struct cod_token_request), .fields = token_fields };

static const struct cod_field restated_fields[] = {
	COD_FIELD(struct cod_restated_user, name, "name"),
	COD_FIELD(struct cod_restated_user, keys, "keys"),
	{ 0 },
};
static const struct cod_schema restated_schema = { .size = sizeof(struct cod_restated_user),
	                                           .fields = restated_fields };

static const struct cod_field apply_fields[] = {
	COD_POINTER(struct cod_apply_request, spec, "spec", &cod_spec_schema, .required = true),
	COD_ENUM(struct cod_apply_request, mode, "mode", apply_mode_names),
	COD_OBJECT(struct cod_apply_request, restated, "restated", &restated_schema),
	COD_POINTER(struct cod_apply_request, definition, "definition", &cod_definition_schema),
	{ 0 },
};
const struct cod_schema cod_apply_request_schema = { .size = sizeof(struct cod_apply_request), .fields = apply_fields };

static const struct cod_field queue_fields[] = {
	COD_FIELD(struct cod_queue, has_jobs, "has_jobs", .required = true),
	{ 0 },
};
static const struct cod_schema queue_schema = { .size = sizeof(struct cod_queue), .fields = queue_fields };

static const struct cod_field software_fields[] = {
	COD_FIELD(struct cod_software, has_database, "has_database", .always = true),
	COD_FIELD(struct cod_software, has_sssd, "has_sssd", .always = true),
	{ 0 },
};
static const struct cod_schema software_schema = { .size = sizeof(struct cod_software), .fields = software_fields };

static const struct cod_field reload_fields[] = {
	COD_FIELD(struct cod_reload_request, accounts_only, "accounts_only"),
	{ 0 },
};
static const struct cod_schema reload_schema = { .size = sizeof(struct cod_reload_request), .fields = reload_fields };

static const struct cod_field spec_request_fields[] = {
	COD_POINTER(struct cod_spec_request, spec, "spec", &cod_spec_schema, .required = true),
	{ 0 },
};
static const struct cod_schema spec_request_schema = { .size = sizeof(struct cod_spec_request),
	                                               .fields = spec_request_fields };

static const struct cod_field spec_reply_fields[] = {
	COD_FIELD(struct cod_spec_reply, restarting, "restarting", .required = true),
	{ 0 },
};
static const struct cod_schema spec_reply_schema = { .size = sizeof(struct cod_spec_reply),
	                                             .fields = spec_reply_fields };

static const struct cod_field warn_fields[] = {
	COD_FIELD(struct cod_warn_request, text, "text", .required = true),
	{ 0 },
};
static const struct cod_schema warn_schema = { .size = sizeof(struct cod_warn_request), .fields = warn_fields };

static const struct cod_field prolog_request_fields[] = {
	COD_FIELD(struct cod_prolog_request, nodes, "nodes"),
	{ 0 },
};
static const struct cod_schema prolog_request_schema = { .size = sizeof(struct cod_prolog_request),
	                                                 .fields = prolog_request_fields };

static const struct cod_field prolog_reply_fields[] = {
	COD_FIELD(struct cod_prolog_reply, waiting, "waiting", .required = true),
	{ 0 },
};
static const struct cod_schema prolog_reply_schema = { .size = sizeof(struct cod_prolog_reply),
	                                               .fields = prolog_reply_fields };

const struct cod_route cod_route_status = { .name = "status",
	                                    .request = &status_schema,
	                                    .reply = &cod_head_status_schema };
const struct cod_route cod_route_mark = { .name = "mark", .request = &mark_schema, .reply = &cod_head_status_schema };
const struct cod_route cod_route_growth = { .name = "growth",
	                                    .request = &growth_schema,
	                                    .reply = &cod_head_status_schema };
const struct cod_route cod_route_call_off = { .name = "call-off", .reply = &cod_head_status_schema };
const struct cod_route cod_route_token = { .name = "token", .request = &token_schema };
const struct cod_route cod_route_apply = { .name = "apply",
	                                   .request = &cod_apply_request_schema,
	                                   .reply = &cod_definition_reply_schema,
	                                   .timeout_ms = COD_HOUR };
const struct cod_route cod_route_check = { .name = "check",
	                                   .request = &cod_names_request_schema,
	                                   .timeout_ms = 30 * COD_MINUTE };
const struct cod_route cod_route_forgive = { .name = "forgive",
	                                     .request = &cod_names_request_schema,
	                                     .timeout_ms = COD_HOUR };
const struct cod_route cod_route_public_status = { .name = "public-status", .reply = &cod_head_status_schema };
const struct cod_route cod_route_queue = { .name = "queue", .reply = &queue_schema };
const struct cod_route cod_route_software = { .name = "software", .reply = &software_schema };
const struct cod_route cod_route_reload = { .name = "reload",
	                                    .request = &reload_schema,
	                                    .timeout_ms = 20 * COD_MINUTE };
const struct cod_route cod_route_spec = { .name = "spec",
	                                  .request = &spec_request_schema,
	                                  .reply = &spec_reply_schema };
const struct cod_route cod_route_warn = { .name = "warn", .request = &warn_schema };
const struct cod_route cod_route_wind_down = { .name = "wind-down",
	                                       .reply = &cod_head_status_schema,
	                                       .timeout_ms = 2 * COD_MINUTE };
const struct cod_route cod_route_prolog = { .name = "prolog",
	                                    .request = &prolog_request_schema,
	                                    .reply = &prolog_reply_schema };
