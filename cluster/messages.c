#include "cluster/messages.h"

#include "cluster/identifiers.h"
#include "common/crypto.h"

#define TIMINGS_MAX 32
#define TIMING_MAX_MS (INT64_MAX / TIMINGS_MAX) /* so that they can be added up */
#define ID_DIGITS_MAX 5

/*
 * A part that cannot be read is dropped. In a heartbeat the rest then still holds the lease. A join is refused for it,
 * but only once its token has been judged.
 */
static bool read_or_drop(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	if (!cod_field_from_json(field, value, object, err))
		cod_field_clear(field, object);
	return true;
}

static bool complete_sender(void *object, struct cod_error *err)
{
	(void)err;
	struct cod_sender *sender = object;
	if (!sender->instance)
		sender->instance = cod_copy("");
	if (!sender->credential)
		sender->credential = cod_copy("");
	return true;
}

static const struct cod_field sender_fields[] = {
	COD_FIELD(struct cod_sender, instance, "instance"),
	COD_FIELD(struct cod_sender, credential, "credential"),
	{ 0 },
};
static const struct cod_schema sender_schema = { .size = sizeof(struct cod_sender),
	                                         .fields = sender_fields,
	                                         .version = COD_PROTOCOL_VERSION,
	                                         .what = "the message",
	                                         .complete = complete_sender };

static const struct cod_field introduction_fields[] = {
	COD_FIELD(struct cod_introduction, secret, "secret"),
	COD_FIELD(struct cod_introduction, group, "group"),
	COD_FIELD(struct cod_introduction, name, "name"),
	COD_FIELD(struct cod_introduction, slurm_version, "slurm"),
	COD_FIELD(struct cod_introduction, is_existing, "existing"),
	{ 0 },
};
static const struct cod_schema introduction_schema = { .size = sizeof(struct cod_introduction),
	                                               .fields = introduction_fields };

static const struct cod_field join_fields[] = {
	COD_INLINE(struct cod_join, sender, &sender_schema),
	COD_INLINE(struct cod_join, introduction, &introduction_schema),
	COD_FIELD(struct cod_join, has_booted, "booted"),
	COD_OBJECT(struct cod_join, shape, "shape", &cod_shape_schema, .always = true, .read = read_or_drop),
	COD_FIELD(struct cod_join, host_key, "host_key"),
	{ 0 },
};
const struct cod_schema cod_join_schema = { .size = sizeof(struct cod_join), .fields = join_fields };

static const struct cod_field survey_fields[] = {
	COD_INLINE(struct cod_survey, sender, &sender_schema),
	COD_INLINE(struct cod_survey, introduction, &introduction_schema),
	{ 0 },
};
const struct cod_schema cod_survey_schema = { .size = sizeof(struct cod_survey), .fields = survey_fields };

static bool is_timing(const char *phase, const json_t *value)
{
	if (!cod_instance_is_valid(phase) || !json_is_integer(value))
		return false;
	return json_integer_value(value) >= 0 && json_integer_value(value) <= TIMING_MAX_MS;
}

static bool read_timings(const struct cod_field *field, const json_t *timings, void *object, struct cod_error *err)
{
	(void)field, (void)err;
	struct cod_node_report *report = object;
	const char *phase;
	json_t *value;
	json_object_foreach ((json_t *)timings, phase, value)
		if (report->timings.count < TIMINGS_MAX && is_timing(phase, value))
			cod_named_numbers_set(&report->timings, phase, json_integer_value(value));
	return true;
}

static bool is_account(const char *id, const char *name)
{
	int64_t number;
	if (strlen(id) > ID_DIGITS_MAX || !cod_parse_integer(id, COD_LOWEST_UID, COD_LAST_UID, &number))
		return false;
	return cod_instance_is_valid(name);
}

static bool read_accounts(const struct cod_field *field, const json_t *accounts, void *object, struct cod_error *err)
{
	(void)field, (void)err;
	struct cod_node_report *report = object;
	const char *id;
	json_t *name;
	json_object_foreach ((json_t *)accounts, id, name)
		if (report->accounts.count < COD_NODE_ACCOUNTS_MAX && is_account(id, json_string_value(name)))
			cod_pairs_add(&report->accounts, id, json_string_value(name));
	return true;
}

static bool complete_report(void *object, struct cod_error *err)
{
	(void)err;
	struct cod_node_report *report = object;
	if (report->error && !*cod_printable(report->error))
		free(cod_take(report->error));
	if (report->setup_digest && strlen(report->setup_digest) != COD_SHA256_HEX - 1)
		free(cod_take(report->setup_digest));
	return true;
}

static const struct cod_field node_report_fields[] = {
	COD_FIELD(struct cod_node_report, timings, "timings", .always = true, .read = read_timings),
	COD_FIELD(struct cod_node_report, error, "error", .read = read_or_drop),
	COD_FIELD(struct cod_node_report, setup_digest, "site_digest", .read = read_or_drop),
	COD_FIELD(struct cod_node_report, accounts, "accounts", .read = read_accounts),
	{ 0 },
};
const struct cod_schema cod_node_report_schema = { .size = sizeof(struct cod_node_report),
	                                           .fields = node_report_fields,
	                                           .complete = complete_report };

static bool read_phase(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	struct cod_heartbeat *heartbeat = object;
	heartbeat->tells_phase = cod_field_from_json(field, value, object, err);
	return true;
}

static bool read_needs_drain(const struct cod_field *field, const json_t *value, void *object, struct cod_error *err)
{
	struct cod_heartbeat *heartbeat = object;
	heartbeat->tells_needs_drain = value != NULL;
	return read_or_drop(field, value, object, err);
}

static const struct cod_field keepalive_fields[] = {
	COD_INLINE(struct cod_heartbeat, sender, &sender_schema),
	COD_ENUM(struct cod_heartbeat, phase, "phase", cod_phase_names, .required = true),
	{ 0 },
};
static const struct cod_schema keepalive_schema = { .size = sizeof(struct cod_heartbeat), .fields = keepalive_fields };

static const struct cod_field heartbeat_fields[] = {
	COD_INLINE(struct cod_heartbeat, sender, &sender_schema),
	COD_ENUM(struct cod_heartbeat, phase, "phase", cod_phase_names, .required = true, .read = read_phase),
	COD_INLINE(struct cod_heartbeat, report, &cod_node_report_schema),
	COD_FIELD(struct cod_heartbeat, needs_drain, "needs_drain", .always = true, .read = read_needs_drain),
	COD_POINTER(struct cod_heartbeat, shape, "shape", &cod_shape_schema, .read = read_or_drop),
	COD_POINTER(struct cod_heartbeat, activity, "activity", &cod_activity_schema, .read = read_or_drop),
	COD_POINTER(struct cod_heartbeat, health, "health", &cod_health_schema, .read = read_or_drop),
	COD_FIELD(struct cod_heartbeat, awaits_drain, "awaits_drain", .read = read_or_drop),
	{ 0 },
};
const struct cod_schema cod_heartbeat_schema = { .size = sizeof(struct cod_heartbeat), .fields = heartbeat_fields };

static const struct cod_field log_fields[] = {
	COD_INLINE(struct cod_log_message, sender, &sender_schema),
	COD_FIELD(struct cod_log_message, text, "text"),
	{ 0 },
};
static const struct cod_schema log_schema = { .size = sizeof(struct cod_log_message), .fields = log_fields };

static const struct cod_field leave_fields[] = {
	COD_INLINE(struct cod_leave, sender, &sender_schema),
	COD_FIELD(struct cod_leave, is_for_good, "for_good"),
	COD_FIELD(struct cod_leave, log, "log", .read = read_or_drop),
	{ 0 },
};
static const struct cod_schema leave_schema = { .size = sizeof(struct cod_leave), .fields = leave_fields };

/* The head has checked the users already, and a node needs no more of them than this. */
static const struct cod_field user_fields[] = {
	COD_FIELD(struct cod_user, name, "name", .required = true),
	COD_FIELD(struct cod_user, uid, "uid", .required = true),
	COD_FIELD(struct cod_user, ssh_keys, "ssh-key"),
	COD_FIELD(struct cod_user, is_admin, "admin"),
	COD_FIELD(struct cod_user, full_name, "full-name"),
	COD_FIELD(struct cod_user, is_locked, "locked"),
	{ 0 },
};
static const struct cod_schema user_schema = { .size = sizeof(struct cod_user), .fields = user_fields };

static const struct cod_field machine_setup_fields[] = {
	COD_LIST(struct cod_machine_setup, shared_folders, "mounts", &cod_mount_schema, .always = true),
	COD_FIELD(struct cod_machine_setup, is_spot, "spot", .always = true),
	COD_POINTER(struct cod_machine_setup, group, "group", &cod_group_schema, .always = true),
	COD_LIST(struct cod_machine_setup, users, "users", &user_schema, .always = true),
	COD_LIST(struct cod_machine_setup, projects, "projects", &cod_project_group_schema),
	COD_FIELD(struct cod_machine_setup, digest, "site_digest"),
	COD_LIST(struct cod_machine_setup, mounts, "site_mounts", &cod_mount_schema),
	COD_LIST(struct cod_machine_setup, slurm_files, "slurm_files", &cod_embedded_file_schema, .always = true),
	COD_FIELD(struct cod_machine_setup, hook_timeout_s, "hook_timeout"),
	COD_FIELD(struct cod_machine_setup, proxy, "proxy"),
	COD_POINTER(struct cod_machine_setup, directory, "directory", &cod_directory_schema),
	COD_FIELD(struct cod_machine_setup, admin_password_hash, "admin_password"),
	COD_INLINE(struct cod_machine_setup, admin_keys, &cod_admin_keys_schema),
	{ 0 },
};
const struct cod_schema cod_machine_setup_schema = { .size = sizeof(struct cod_machine_setup),
	                                             .fields = machine_setup_fields };

static const struct cod_field times_fields[] = {
	COD_FIELD(struct cod_reply_times, clock_ms, "time_ms", .always = true),
	COD_FIELD(struct cod_reply_times, next_ms, "next_ms", .always = true),
	{ 0 },
};
static const struct cod_schema times_schema = { .size = sizeof(struct cod_reply_times), .fields = times_fields };

static const struct cod_field join_reply_fields[] = {
	COD_INLINE(struct cod_join_reply, setup, &cod_machine_setup_schema),
	COD_FIELD(struct cod_join_reply, name, "name", .required = true),
	COD_FIELD(struct cod_join_reply, munge_key, "munge_key", .required = true),
	COD_FIELD(struct cod_join_reply, is_resumed, "resumed", .always = true),
	COD_INLINE(struct cod_join_reply, times, &times_schema),
	{ 0 },
};
const struct cod_schema cod_join_reply_schema = { .size = sizeof(struct cod_join_reply), .fields = join_reply_fields };

static const struct cod_field heartbeat_reply_fields[] = {
	COD_FIELD(struct cod_heartbeat_reply, admission, "admission", .always = true),
	COD_FIELD(struct cod_heartbeat_reply, setup_digest, "site_digest"),
	COD_FIELD(struct cod_heartbeat_reply, is_drained, "drained", .always = true),
	COD_FIELD(struct cod_heartbeat_reply, has_heeded_health, "heeded_health"),
	COD_INLINE(struct cod_heartbeat_reply, times, &times_schema),
	{ 0 },
};
const struct cod_schema cod_heartbeat_reply_schema = { .size = sizeof(struct cod_heartbeat_reply),
	                                               .fields = heartbeat_reply_fields };

static const struct cod_field survey_reply_fields[] = {
	COD_INLINE(struct cod_survey_reply, setup, &cod_machine_setup_schema),
	COD_FIELD(struct cod_survey_reply, cluster, "cluster", .required = true),
	COD_FIELD(struct cod_survey_reply, uids, "uids", .always = true),
	COD_FIELD(struct cod_survey_reply, home_id, "home_id"),
	COD_FIELD(struct cod_survey_reply, home_is_remote, "home_is_remote", .always = true),
	COD_INLINE(struct cod_survey_reply, times, &times_schema),
	{ 0 },
};
const struct cod_schema cod_survey_reply_schema = { .size = sizeof(struct cod_survey_reply),
	                                            .fields = survey_reply_fields };

const struct cod_route cod_route_join = { .name = "join",
	                                  .request = &cod_join_schema,
	                                  .reply = &cod_join_reply_schema };
const struct cod_route cod_route_heartbeat = { .name = "heartbeat",
	                                       .request = &cod_heartbeat_schema,
	                                       .reply = &cod_heartbeat_reply_schema };
const struct cod_route cod_route_keepalive = { .name = "heartbeat",
	                                       .request = &keepalive_schema,
	                                       .reply = &cod_heartbeat_reply_schema };
const struct cod_route cod_route_setup = { .name = "site",
	                                   .request = &sender_schema,
	                                   .reply = &cod_machine_setup_schema };
const struct cod_route cod_route_notice = { .name = "notice", .request = &sender_schema };
const struct cod_route cod_route_log = { .name = "log", .request = &log_schema };
const struct cod_route cod_route_leave = { .name = "leave", .request = &leave_schema };
const struct cod_route cod_route_survey = { .name = "survey",
	                                    .request = &cod_survey_schema,
	                                    .reply = &cod_survey_reply_schema };
