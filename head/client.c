#include "head/client.h"

#include "common/clock.h"
#include "head/admin_call.h"
#include "head/head.h"
#include "head/slurm/accounting.h"
#include "head/slurm/scontrol.h"

#define FOLLOW_LIMIT_MS (24 * COD_HOUR)
#define RESTART_PATIENCE_MS (5 * COD_MINUTE)
#define WIND_DOWN_MS (45 * COD_SECOND) /* Slurm kills a job 30 s after signalling it */
#define PROLOG_LIMIT_MS (24 * COD_HOUR)

static void add_time_limit(json_t *status)
{
	json_auto_t *curfew = NULL;
	if (!cod_json_load(COD_STOP_TIMER_PATH, COD_PROTOCOL_VERSION, &curfew, &(struct cod_error){ 0 }))
		return;

	int64_t run_ms = cod_now_ms() - cod_json_integer(curfew, "began_at");
	int64_t limit_ms = cod_json_integer(curfew, "limit_ms");
	cod_json_set_integer(status, "running_for_s", run_ms / COD_SECOND);
	if (limit_ms)
		cod_json_set_integer(status, "stops_in_s", cod_max(0, limit_ms - run_ms) / COD_SECOND);
}

/* The head's own boot report goes along, as it may say why there is no daemon to answer. */
static bool print_status(json_t *status)
{
	json_t *boot;
	if (cod_json_load(COD_BOOT_REPORT_PATH, COD_PROTOCOL_VERSION, &boot, &(struct cod_error){ 0 }))
		json_object_set_new(status, "boot", boot);
	cod_autofree char *failure = cod_file_text(COD_DAEMON_FAILURE_PATH);
	cod_json_set_text(status, "daemon_failure", failure);
	add_time_limit(status);
	cod_autofree char *line = cod_json_dump(status);
	return puts(line) >= 0 && fflush(stdout) == 0;
}

static bool show_status(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
	json_auto_t *message = json_object();
	struct cod_backoff backoff = { 8, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + FOLLOW_LIMIT_MS; cod_now_ms() < deadline;) {
		json_auto_t *status = NULL;
		bool answered = cod_admin_call(http, "status", message, &status, err);
		if (!answered)
			status = json_pack("{s:i, s:s}", "version", COD_PROTOCOL_VERSION, "error", err->message);
		if (!print_status(status) || !cod_flag_given(arguments, "follow") || cod_interrupted())
			break;
		cod_json_set_integer(message, "pass", cod_json_integer(status, "pass") + 1);
		if (!cod_json_flag(status, "slurm_answers"))
			cod_backoff_sleep(&backoff);
	}
	return true;
}

static bool ask(const char *route, json_t *message, struct cod_error *err)
{
	cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
	json_auto_t *answer = NULL;
	return cod_admin_call(http, route, message, &answer, err) &&
	       (print_status(answer) || cod_fail_errno(err, "cannot write the result: %m"));
}

static bool mark(struct cod_arguments *arguments, struct cod_error *err)
{
	json_auto_t *message = json_pack("{s:[]}", "instances");
	cod_json_set_text(message, "standing", arguments->words[0]);
	for (int i = 1; i < arguments->word_count; i++)
		json_array_append_new(json_object_get(message, "instances"), json_string(arguments->words[i]));
	return ask("mark", message, err);
}

static bool steer_growth(struct cod_arguments *arguments, struct cod_error *err)
{
	if (!cod_matches(arguments->words[0], "pause|resume"))
		return cod_fail_usage(err, "use: growth pause|resume");
	json_auto_t *message = json_pack("{s:b}", "paused", cod_equal(arguments->words[0], "pause"));
	return ask("pause", message, err);
}

static bool accept_token(struct cod_arguments *arguments, struct cod_error *err)
{
	json_auto_t *message = json_object();
	int64_t overlap;
	cod_json_set_text(message, "hash", arguments->words[0]);
	if (arguments->word_count > 1) {
		if (!cod_parse_integer(arguments->words[1], 0, INT32_MAX, &overlap))
			return cod_fail_usage(err, "the overlap should be a number of seconds");
		cod_json_set_integer(message, "overlap", overlap);
	}
	return ask("token", message, err);
}

static bool reload(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_cleanup(cod_node_config_free) struct cod_node_config config = { 0 };
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err) ||
	    (cod_json_flag(config.spec, "accounting") && !cod_accounting_follow(config.spec, err)))
		return false;
	json_auto_t *message = json_pack("{s:O}", "spec", config.spec);
	if (cod_flag_given(arguments, "accounts-only"))
		return true;
	/* One that restarts is asked again, until it has come back and has the spec. */
	struct cod_backoff backoff = { 50, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + RESTART_PATIENCE_MS; cod_now_ms() < deadline && cod_check_interrupt(err);
	     cod_backoff_sleep(&backoff)) {
		cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
		json_auto_t *answer = NULL;
		if (cod_admin_call(http, "site", message, &answer, err) && !cod_json_flag(answer, "restarting"))
			return true;
	}
	return cod_check_interrupt(err) && cod_fail(err, COD_ERROR_TIMEOUT, "cod-head has not come back; see 'cod logs'");
}

static bool warn(struct cod_arguments *arguments, struct cod_error *err)
{
	json_auto_t *message = json_object();
	cod_json_set_text(message, "text", arguments->words[0]);
	bool recorded = ask("warn", message, err);
	return cod_slurm_notify_jobs(arguments->words[0], err) && recorded;
}

static bool wind_down(struct cod_arguments *arguments, struct cod_error *err)
{
	(void)arguments;
	cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
	json_auto_t *message = json_object();
	for (int64_t deadline = cod_now_ms() + WIND_DOWN_MS; cod_now_ms() < deadline; cod_sleep(500)) {
		json_auto_t *status = NULL;
		if (!cod_admin_call(http, "wind-down", message, &status, err))
			return false;
		bool busy = !cod_json_flag(status, "settled");
		cod_json_each (node, json_object_get(status, "nodes"))
			busy |= cod_json_flag(node, "has_jobs");
		if (!busy)
			return true;
	}
	return cod_fail(err, COD_ERROR_TIMEOUT, "some jobs are slow to end");
}

/* A prolog that fails requeues its job, and this one only saves time, so it never fails. */
static bool prolog(struct cod_arguments *arguments, struct cod_error *err)
{
	(void)arguments;
	cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
	json_t *nodes;
	if (!cod_slurm_expand(getenv("SLURM_JOB_NODELIST") ?: "", &nodes, err))
		return true;
	json_auto_t *message = json_pack("{s:o}", "nodes", nodes);
	for (int64_t deadline = cod_now_ms() + PROLOG_LIMIT_MS; cod_now_ms() < deadline;) {
		json_auto_t *answer = NULL;
		if (!cod_admin_call(http, "await", message, &answer, err) || !cod_json_flag(answer, "waiting") ||
		    !cod_sleep(COD_SECOND))
			break;
	}
	return true;
}

const struct cod_verb cod_head_status_verb = {
	.name = "status",
	.summary = "Print the roster, with each node's state",
	.examples = "  cod-head status --follow\n",
	.flags = COD_FLAGS({ .name = "follow", .help = "print it again after each pass of the reconciler" }),
	.run = show_status,
};

const struct cod_verb cod_head_mark_verb = {
	.name = "mark",
	.usage = "active|retiring|outdated|gone [INSTANCE]...",
	.summary = "Change the standing of machines, and print the roster once Slurm has followed",
	.examples = "  cod-head mark retiring i-0123456789abcdef0\n",
	.min_words = 1,
	.max_words = INT32_MAX,
	.run = mark,
};

const struct cod_verb cod_head_growth_verb = {
	.name = "growth",
	.usage = "pause|resume",
	.summary = "Start no machines for ten minutes, or forget past failures and start them again",
	.examples = "  cod-head growth pause\n",
	.min_words = 1,
	.max_words = 1,
	.run = steer_growth,
};

const struct cod_verb cod_head_token_verb = {
	.name = "token",
	.usage = "HASH [SECONDS]",
	.summary = "Accept the token whose secret has this SHA-256, and after SECONDS no other",
	.examples = "  cod-head token \"$hash\" 600\n",
	.min_words = 1,
	.max_words = 2,
	.run = accept_token,
};

const struct cod_verb cod_head_prolog_verb = {
	.name = "prolog",
	.summary = "Wait until a job's machines are up; slurmctld runs this",
	.examples = "  SLURM_JOB_NODELIST='compute-[1-4]' cod-head prolog\n",
	.run = prolog,
};

const struct cod_verb cod_head_reload_verb = {
	.name = "reload",
	.summary = "Have slurmdbd, the daemon and the nodes follow the head's config",
	.examples = "  cod-head reload\n",
	.flags = COD_FLAGS({ .name = "accounts-only", .help = "to slurmdbd only" }),
	.run = reload,
};

const struct cod_verb cod_head_warn_verb = {
	.name = "warn",
	.usage = "TEXT",
	.summary = "Tell every running job, and the events, that the cluster is about to stop",
	.examples = "  cod-head warn 'the cluster stops in ten minutes'\n",
	.min_words = 1,
	.max_words = 1,
	.run = warn,
};

const struct cod_verb cod_head_wind_down_verb = {
	.name = "wind-down",
	.summary = "Start no more machines or jobs, and signal and requeue those that run",
	.examples = "  cod-head wind-down\n",
	.run = wind_down,
};
