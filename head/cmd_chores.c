/* cod-head chores: runs each chore when it is due. */
#include "head/cmd_chores.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "head/alerts.h"
#include "head/chores/chore.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define ROUND_MS COD_SECOND
#define GRACE_MS (2 * COD_SECOND)
#define LOCK_WAIT_MS (15 * COD_MINUTE)
#define LOCK_IS_BUSY 75 /* a run's exit status */

struct turn {
	const struct cod_chore *chore;
	pid_t pid; /* 0 between its runs */
	int64_t due_at, deadline;
	bool is_outdated; /* the spec has changed since its run began */
};

struct rota {
	struct cod_node_config config;
	struct stat config_status;
	struct {
		struct turn *items;
		size_t count;
	} turns;
};

static void rota_free(struct rota *self)
{
	/* They share one grace, as this process is itself killed after a few seconds. */
	cod_each (turn, self->turns)
		if (turn->pid)
			kill(turn->pid, SIGTERM);

	int64_t deadline = cod_now_ms() + GRACE_MS;
	cod_each (turn, self->turns)
		if (turn->pid)
			cod_process_stop(turn->pid, cod_max(deadline - cod_now_ms(), 0));
	free(self->turns.items);
	cod_node_config_clear(&self->config);
}

/* The config is read once the lock is held, as whoever had that may have changed it. */
static bool run_once(const struct cod_chore *chore, int64_t lock_wait_ms, bool *ret_is_busy, struct cod_error *err)
{
	cod_autoclose int lock = -1;
	*ret_is_busy = chore->needs_lock &&
	               !cod_file_lock(COD_MACHINE_STATE, "a change of settings", lock_wait_ms, &lock, err);
	if (*ret_is_busy)
		return false;

	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;
	return !chore->is_wanted(config.spec) || chore->run(config.spec, err);
}

/* The same failure is logged once, however often the chore meets it. */
static void log_outcome(const struct cod_chore *chore, const char *failure)
{
	cod_autofree char *path = cod_format(COD_MACHINE_RUN "/chore-%s", chore->name);
	cod_autofree char *last = cod_file_text(path);
	if (cod_equal(last ?: "", failure))
		return;

	cod_log("%s: %s", chore->name, *failure ? failure : "it works again");
	cod_file_put(path, failure, 0600, &(struct cod_error){ 0 });
}

static int be_child(const struct cod_chore *chore)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	struct cod_error err;
	bool is_busy;
	bool is_done = run_once(chore, 0, &is_busy, &err);
	if (is_busy)
		return LOCK_IS_BUSY;

	if (!cod_interrupted())
		log_outcome(chore, is_done ? "" : cod_trim(err.message));
	return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void begin(struct turn *turn)
{
	pid_t pid = fork();
	if (pid == 0)
		_exit(be_child(turn->chore));

	turn->pid = pid > 0 ? pid : 0;
	turn->deadline = cod_now_ms() + turn->chore->timeout_ms;
	turn->is_outdated = false;
}

/* A run that is stuck in the kernel, as on a dead NFS server, is not waited for, and gets no successor meanwhile. */
static void collect(struct turn *turn)
{
	int status = 0;
	if (waitpid(turn->pid, &status, WNOHANG) == 0) {
		if (cod_now_ms() > turn->deadline)
			kill(turn->pid, cod_now_ms() > turn->deadline + GRACE_MS ? SIGKILL : SIGTERM);
		return;
	}

	if (cod_now_ms() > turn->deadline && status != 0)
		log_outcome(turn->chore, "it took too long, and was stopped");
	bool is_still_due = turn->is_outdated || cod_process_exit_status(status) == LOCK_IS_BUSY;
	turn->due_at = is_still_due ? 0 : cod_now_ms() + turn->chore->period_ms;
	turn->pid = 0;
}

static void follow_config(struct rota *self)
{
	struct stat status;
	if (stat(COD_HEAD_CONFIG_PATH, &status) < 0)
		return;
	if (memcmp(&status.st_mtim, &self->config_status.st_mtim, sizeof(status.st_mtim)) == 0)
		return;

	struct cod_node_config fresh;
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &fresh, &(struct cod_error){ 0 }))
		return;

	cod_node_config_clear(&self->config);
	self->config = fresh;
	self->config_status = status;
	cod_each (turn, self->turns) {
		turn->due_at = 0;
		turn->is_outdated = true;
	}
}

static bool is_due(const struct rota *self, const struct turn *turn)
{
	if (turn->pid || !self->config.spec)
		return false;
	return cod_now_ms() >= turn->due_at && turn->chore->is_wanted(self->config.spec);
}

static void keep_rota(void)
{
	cod_cleanup(rota_free) struct rota self = { 0 };
	for (const struct cod_chore *const *chore = cod_chores; *chore; chore++)
		cod_list_add(&self.turns)->chore = *chore;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	do {
		follow_config(&self);
		cod_each (turn, self.turns) {
			if (turn->pid)
				collect(turn);
			if (is_due(&self, turn))
				begin(turn);
		}
	} while (cod_sleep(ROUND_MS));
}

static bool run_named(const char *name, struct cod_error *err)
{
	cod_autofree char *known = cod_copy("");
	for (const struct cod_chore *const *chore = cod_chores; *chore; chore++) {
		bool is_busy;
		if (cod_equal((*chore)->name, name))
			return run_once(*chore, LOCK_WAIT_MS, &is_busy, err);
		cod_append_item(&known, ", ", (*chore)->name);
	}
	return cod_fail_usage(err, "there is no chore '%.80s'; use one of: %s", name, known);
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	if (geteuid() != 0)
		return cod_fail_usage(err, "the chores need root; run this with sudo");
	if (!cod_alerts_prepare(err))
		return false;
	if (arguments->word_count > 0)
		return run_named(arguments->words[0], err);

	keep_rota();
	return true;
}

const struct cod_verb cod_head_chores_verb = {
	.name = "chores",
	.usage = "[CHORE]",
	.summary = "Do the head's periodic work, or one chore of it now; cod-firstboot starts it",
	.examples = "  sudo cod-head chores budgets\n",
	.max_words = 1,
	.run = run,
};
