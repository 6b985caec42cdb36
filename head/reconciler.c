#include "head/reconciler.h"

#include "common/log.h"
#include "common/thread.h"
#include "head/addresses.h"
#include "head/health_alerts.h"

#include <sys/eventfd.h>

#define IDLE_PAUSE_MS (2 * COD_SECOND)
#define IDLE_PAUSE_MAX_MS (15 * COD_SECOND)

struct cod_reconciler {
	bool started, exports_home;
	pthread_t thread;

	/* The thread's own. */
	struct cod_pass_context context;
	char *addresses;
	char *health_alerts;

	pthread_mutex_t mutex;
	pthread_cond_t woken;
	bool wanted, stopping;
	int64_t passes_begun;
	struct cod_outcome outcome;
};

/* Apart from the plan, since nodes mount /home whether or not Slurm is up. */
static bool export_home(struct cod_reconciler *self, struct cod_error *err)
{
	if (!self->exports_home)
		return true;

	cod_cleanup(cod_members_free) struct cod_members members = { 0 };
	if (!cod_roster_list(self->context.roster, &members, err))
		return false;

	return cod_addresses_publish(&members, &self->addresses, err);
}

static void publish(struct cod_reconciler *self, struct cod_outcome *outcome)
{
	pthread_mutex_lock(&self->mutex);
	if (*outcome->error && outcome->pass > 1 && !cod_equal(outcome->error, self->outcome.error))
		cod_log("%s", outcome->error);
	outcome->opening &= self->outcome.opening || !self->outcome.view.items;

	cod_outcome_free(&self->outcome);
	self->outcome = *outcome;
	pthread_mutex_unlock(&self->mutex);
	eventfd_write(self->context.notify, 1);
}

/* True if there is reason to look again soon. */
static bool run_pass(struct cod_reconciler *self, int64_t number)
{
	struct cod_outcome outcome;
	struct cod_error err;
	bool exported = export_home(self, &err);
	cod_pass_run(&self->context, &outcome);
	cod_health_alerts_follow(self->context.spec, &outcome.sick, &self->health_alerts);
	if (!exported)
		snprintf(outcome.error, sizeof(outcome.error), "%.500s", err.message);
	outcome.pass = number;
	publish(self, &outcome);
	return outcome.restless || !exported;
}

/* Returns the next pass's number, or 0 to stop. */
static int64_t await_turn(struct cod_reconciler *self, int64_t until_ms, bool *ret_woken)
{
	COD_LOCKED(self);
	while (!self->wanted && !self->stopping && cod_thread_wait(&self->woken, &self->mutex, until_ms))
		continue;
	*ret_woken = self->wanted;
	self->wanted = false;
	return self->stopping ? 0 : ++self->passes_begun;
}

static void *run(void *context)
{
	struct cod_reconciler *self = context;
	int64_t next_at = 0;
	int64_t quiet_at = cod_now_ms();
	for (;;) {
		bool woken;
		int64_t number = await_turn(self, next_at, &woken);
		if (number == 0)
			return NULL;

		int64_t began = cod_now_ms();
		if (woken)
			quiet_at = began;
		bool unsettled = run_pass(self, number);

		/* The longer nothing has happened, and the more a look costs, the less often it is worth looking. */
		int64_t now = cod_now_ms();
		int64_t idle_pause = cod_min(cod_max(IDLE_PAUSE_MS, 20 * (now - began)), IDLE_PAUSE_MAX_MS);
		next_at = now + (unsettled ? cod_min(3 + (now - quiet_at) / 8, idle_pause) : idle_pause);
		if (!unsettled)
			quiet_at = next_at;
	}
}

struct cod_reconciler *cod_reconciler_new(void)
{
	struct cod_reconciler *self = cod_new(1, sizeof(*self));
	*self = (struct cod_reconciler){ .mutex = PTHREAD_MUTEX_INITIALIZER, .woken = PTHREAD_COND_INITIALIZER };
	return self;
}

bool cod_reconciler_start(struct cod_reconciler *self, const struct cod_pass_context *context, bool exports_home,
                          struct cod_error *err)
{
	self->context = *context;
	self->exports_home = exports_home;
	self->started = cod_thread_start(&self->thread, run, self);
	if (!self->started)
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "cannot start the reconciler's thread");
	return true;
}

void cod_reconciler_stop(struct cod_reconciler *self)
{
	pthread_mutex_lock(&self->mutex);
	self->stopping = true;
	pthread_cond_signal(&self->woken);
	pthread_mutex_unlock(&self->mutex);
	if (self->started)
		pthread_join(self->thread, NULL);
	self->started = false;
}

void cod_reconciler_free(struct cod_reconciler *self)
{
	cod_outcome_free(&self->outcome);
	cod_pass_context_free(&self->context);
	free(self->addresses);
	free(self->health_alerts);
	free(self);
}

int64_t cod_reconciler_wake(struct cod_reconciler *self)
{
	pthread_mutex_lock(&self->mutex);
	self->wanted = true;
	int64_t next = self->passes_begun + 1;
	pthread_cond_signal(&self->woken);
	pthread_mutex_unlock(&self->mutex);
	return next;
}

const struct cod_outcome *cod_reconciler_hold(struct cod_reconciler *self)
{
	pthread_mutex_lock(&self->mutex);
	return &self->outcome;
}

void cod_reconciler_release(struct cod_reconciler *self)
{
	pthread_mutex_unlock(&self->mutex);
}
