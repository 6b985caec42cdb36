#include "head/setup/stop_timer.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "common/thread.h"

#define RETRY_MAX_MS COD_MINUTE
#define HALT_TIMEOUT_MS (30 * COD_MINUTE)
#define MOTD_FOLDER "/run/motd.d"

static const int64_t warnings_ms[] = { 15 * COD_MINUTE, COD_MINUTE };

struct curfew {
	int64_t began_at, limit_ms;
	struct timespec config_changed;
	size_t warned;
	bool is_set; /* this start has its limit, or is known to have none */
};

/* A restart of firstboot does not put the limit off, nor bring in one that is for the next start. */
static void recall(struct curfew *self)
{
	json_auto_t *earlier = NULL;
	self->is_set = cod_json_load(COD_STOP_TIMER_PATH, COD_PROTOCOL_VERSION, &earlier, &(struct cod_error){ 0 });
	self->began_at = self->is_set ? cod_json_integer(earlier, "began_at") : cod_now_ms();
	self->limit_ms = cod_json_integer(earlier, "limit_ms");
}

/* A change that would stop the cluster at once would end jobs that nobody was asked about. */
static bool may_take_effect(const struct curfew *self, int64_t limit_ms)
{
	if (!self->is_set || limit_ms == 0)
		return true;
	return cod_stop_timer_change_counts_now((cod_now_ms() - self->began_at) / COD_SECOND, self->limit_ms / COD_SECOND,
	                                    limit_ms / COD_SECOND);
}

static void follow_config(struct curfew *self)
{
	struct stat status;
	struct cod_error err;
	json_auto_t *config = NULL;
	if (stat(COD_HEAD_CONFIG_PATH, &status) < 0 ||
	    memcmp(&status.st_mtim, &self->config_changed, sizeof(status.st_mtim)) == 0 ||
	    !cod_json_load(COD_HEAD_CONFIG_PATH, INT32_MAX, &config, &err))
		return;
	self->config_changed = status.st_mtim;
	int64_t limit_ms = json_integer_value(cod_json_at(config, "spec.stop-after")) * COD_SECOND;
	if (!may_take_effect(self, limit_ms))
		return;
	self->is_set = !json_object_get(config, COD_AWAITED_SPEC);
	if (limit_ms != self->limit_ms) {
		self->warned = 0;
		unlink(MOTD_FOLDER "/cod");
	}
	self->limit_ms = limit_ms;
	json_auto_t *state = json_pack("{s:i, s:I, s:I}", "version", COD_PROTOCOL_VERSION, "began_at",
	                               (json_int_t)self->began_at, "limit_ms", (json_int_t)limit_ms);
	cod_autofree char *text = cod_json_dump(state);
	if (!cod_file_put(COD_STOP_TIMER_PATH, text, 0644, &err))
		cod_log("%s", err.message);
}

/* Each way of telling them may fail without holding up the others. */
static void warn(int64_t left_ms)
{
	bool in_minutes = left_ms > 90 * COD_SECOND;
	cod_autofree char *text = cod_format(
		"This cluster stops in %lld %s, at its time limit. Running batch jobs are requeued.\n",
		(long long)(in_minutes ? (left_ms + COD_MINUTE / 2) / COD_MINUTE : (left_ms + 500) / COD_SECOND),
		in_minutes ? "minutes" : "seconds");
	struct cod_error err;
	if (cod_folder_make(MOTD_FOLDER, 0755, &err))
		cod_file_put(MOTD_FOLDER "/cod", text, 0644, &err);
	cod_log("%s", cod_trim(text));
	cod_run(&err, "wall", text);
	cod_run(&err, "cod-head", "warn", text);
}

static void stop_cluster(void)
{
	struct cod_error err;
	cod_log("stopping the cluster, as its time limit has passed");
	for (struct cod_backoff backoff = { COD_SECOND, RETRY_MAX_MS }; !cod_interrupted();
	     cod_backoff_sleep(&backoff)) {
		if (!cod_process_run(&(struct cod_command){ .argv = COD_ARGV("cod-head", "wind-down"),
		                                            .timeout_ms = 2 * COD_MINUTE },
		                     NULL, &err))
			cod_log("%s", err.message);
		if (!cod_process_run(&(struct cod_command){ .argv = COD_ARGV("cod-head", "group", "halt"),
		                                            .timeout_ms = HALT_TIMEOUT_MS },
		                     NULL, &err) &&
		    !cod_interrupted())
			cod_log("cannot stop the cluster yet: %s", err.message);
	}
}

static void *watch(void *context)
{
	(void)context;
	struct curfew self = { 0 };
	recall(&self);
	do {
		follow_config(&self);
		int64_t left_ms = self.began_at + self.limit_ms - cod_now_ms();
		if (self.limit_ms == 0)
			continue;
		/* A short limit gets its warnings at a half and a quarter. */
		size_t due = 0;
		while (due < COD_COUNT(warnings_ms) && left_ms <= cod_min(warnings_ms[due], self.limit_ms >> (due + 1)))
			due++;
		if (due > self.warned)
			warn(cod_max(left_ms, 0));
		self.warned = due;
		if (left_ms <= 0)
			stop_cluster();
	} while (cod_sleep(COD_SECOND));
	return NULL;
}

bool cod_stop_timer_start(struct cod_error *err)
{
	pthread_t thread;
	return (cod_thread_start(&thread, watch, NULL) && pthread_detach(thread) == 0) ||
	       cod_fail(err, COD_ERROR_TRY_AGAIN, "cannot start a thread to keep the time limit");
}
