#include "head/cmd_removal.h"

#include "common/clock.h"
#include "head/admin_call.h"
#include "head/slurm/scontrol.h"

#include <poll.h>

#define GUARD_LIMIT_MS (24 * COD_HOUR)
#define CALL_OFF_PATIENCE_MS COD_MINUTE
#define NAMES_PER_CALL 1500
/* Slurm itself kills a job KillWait after signalling it, and then gives up on one that will not die. */
#define EVICTION_PATIENCE_MS (30 * COD_MINUTE)

/* The launcher holds the other end, so the input ends however the launcher does. */
static bool await_word_of_success(void)
{
	char word;
	int ready = poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, GUARD_LIMIT_MS);
	return ready > 0 && read(STDIN_FILENO, &word, 1) == 1;
}

static bool guard(struct cod_arguments *arguments, struct cod_error *err)
{
	(void)arguments;
	if (await_word_of_success())
		return true;

	cod_interrupt_forget();
	struct cod_backoff backoff = { 100, 2 * COD_SECOND };
	for (int64_t deadline = cod_now_ms() + CALL_OFF_PATIENCE_MS;;) {
		cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
		json_auto_t *message = json_object(), *answer = NULL;
		if (cod_admin_call(http, "call-off", message, &answer, err))
			return true;
		if (cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return false;
	}
}

/* A node that is lost has nobody to signal, and Slurm would wait for it in vain. */
static bool list_busy_nodes(const json_t *instances, struct cod_strings *ret, struct cod_error *err)
{
	json_auto_t *status = NULL;
	if (!cod_admin_read_status(&status, err))
		return false;

	cod_json_each (node, json_object_get(status, "nodes")) {
		bool is_wanted = json_object_get(instances, cod_json_text(node, "instance"));
		if (is_wanted && cod_json_flag(node, "has_jobs") && cod_equal(cod_json_text(node, "state"), "draining"))
			cod_strings_add(ret, cod_json_text(node, "name"));
	}
	return true;
}

/* A job may end by itself just before its turn, so a failure here only means another round. */
static void signal_jobs(const struct cod_strings *nodes)
{
	for (size_t first = 0; first < nodes->count; first += NAMES_PER_CALL) {
		cod_autofree char *names = NULL;
		for (size_t i = first; i < nodes->count && i < first + NAMES_PER_CALL; i++)
			cod_append_item(&names, ",", nodes->items[i]);
		cod_slurm_evict(names, &(struct cod_error){ 0 });
	}
}

static bool evict(struct cod_arguments *arguments, struct cod_error *err)
{
	json_auto_t *instances = json_object();
	for (int i = 0; i < arguments->word_count; i++)
		json_object_set_new(instances, arguments->words[i], json_true());

	struct cod_backoff backoff = { 100, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + EVICTION_PATIENCE_MS; cod_now_ms() < deadline;) {
		cod_cleanup(cod_strings_free) struct cod_strings busy = { 0 };
		if (!list_busy_nodes(instances, &busy, err))
			return false;
		if (busy.count == 0)
			return true;

		signal_jobs(&busy);
		if (!cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err);
	}
	return cod_fail(err, COD_ERROR_TIMEOUT, "some jobs do not end");
}

const struct cod_verb cod_head_guard_verb = {
	.name = "guard",
	.summary = "Call off every retirement and any pause of growth, if standard input ends with nothing on it",
	.examples = "  cod-head guard </dev/null\n",
	.run = guard,
};

const struct cod_verb cod_head_evict_verb = {
	.name = "evict",
	.usage = "INSTANCE...",
	.summary = "Signal and requeue the jobs on drained machines, and wait until they have ended",
	.examples = "  cod-head evict i-0123456789abcdef0\n",
	.min_words = 1,
	.max_words = INT32_MAX,
	.run = evict,
};
