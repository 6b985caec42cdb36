#include "head/reconciler.h"

#include "common/log.h"
#include "common/thread.h"
#include "head/addresses.h"
#include "head/plan.h"
#include "head/slurm/scontrol.h"

#include <sys/eventfd.h>

#define IDLE_PAUSE_MS (2 * COD_SECOND)
#define IDLE_PAUSE_MAX_MS (15 * COD_SECOND)
#define PARTITION_CHECK_MS (10 * COD_SECOND)
#define NAMES_PER_CALL 1500 /* Linux limits one argument to 128 KiB */

struct cod_reconciler {
	const json_t *spec;
	struct cod_roster *roster;
	bool exports_home;
	int notify;
	pthread_t thread;

	/* The thread's own. */
	char *addresses;
	bool slurm_answered;
	json_t *default_memory;
	int64_t partitions_read_at;

	pthread_mutex_t mutex;
	pthread_cond_t woken;
	bool wanted, stopping;
	int64_t passes_begun;
	struct cod_outcome outcome;
};

static bool call_slurm(struct cod_reconciler *self, const struct cod_action *action, const char *names,
                       struct cod_error *err)
{
	switch (action->kind) {
	case COD_ACTION_DOWN:
		return cod_slurm_set_state(names, "DOWN", action->reason, err);
	case COD_ACTION_DRAIN:
		return cod_slurm_set_state(names, "DRAIN", action->reason, err);
	case COD_ACTION_UNDRAIN:
		return cod_slurm_set_state(names, "UNDRAIN", NULL, err);
	case COD_ACTION_DELETE:
		return cod_slurm_delete(names, err);
	case COD_ACTION_CREATE:
		return cod_slurm_create(names, action->member->group, &action->member->shape, err);
	case COD_ACTION_SET_DEFAULT_MEMORY:
		if (!cod_slurm_set_default_memory(action->name, action->amount, err))
			return false;
		cod_json_set_integer(self->default_memory, action->name, action->amount);
		return true;
	default:
		return true;
	}
}

static bool change_roster(struct cod_reconciler *self, const struct cod_action *action, struct cod_error *err)
{
	switch (action->kind) {
	case COD_ACTION_EXPIRE:
		cod_log("%s has been silent for longer than its lease; dropping it", action->name);
		return cod_roster_set_standing(self->roster, action->member, COD_GONE, err);
	case COD_ACTION_REINSTATE:
		return cod_roster_set_standing(self->roster, action->member, COD_ACTIVE, err);
	case COD_ACTION_FORGET:
		return cod_roster_forget(self->roster, action->member, err);
	case COD_ACTION_CONFIRM:
		return cod_roster_confirm(self->roster, action->member, err);
	case COD_ACTION_CREATE:
	case COD_ACTION_ADMIT:
		return cod_roster_admit(self->roster, action->member, err);
	default:
		return true;
	}
}

static bool carry_out_together(struct cod_reconciler *self, const struct cod_action *actions, size_t count,
                               struct cod_error *err)
{
	cod_autofree const char **names = cod_new(count + 1, sizeof(*names));
	for (size_t i = 0; i < count; i++)
		names[i] = actions[i].name;
	cod_autofree char *list = cod_strings_join(names, ",");
	if (!call_slurm(self, actions, list, err))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!change_roster(self, &actions[i], err))
			return false;
	eventfd_write(self->notify, 1);
	return true;
}

/* One call's failure does not hold up the others. */
static bool carry_out(struct cod_reconciler *self, const struct cod_plan *plan, struct cod_error *err)
{
	bool all_done = true;
	for (size_t first = 0, end = 0; first < plan->count; first = end) {
		while (end < plan->count && end - first < NAMES_PER_CALL &&
		       cod_actions_combine(&plan->actions[first], &plan->actions[end]))
			end++;
		all_done &= carry_out_together(self, &plan->actions[first], end - first, err);
	}
	return all_done;
}

static bool look(struct cod_reconciler *self, struct cod_world *world, struct cod_error *err)
{
	if (!self->slurm_answered && !cod_slurm_is_listening())
		return cod_fail(err, ECONNREFUSED, "slurmctld is not running");
	self->slurm_answered = cod_slurm_read_nodes(&world->view, err);
	if (!self->slurm_answered)
		return false;
	/* A restart or a reconfigure takes a partition back to what slurm.conf says. */
	if (cod_now_ms() - self->partitions_read_at > PARTITION_CHECK_MS) {
		json_t *fresh;
		if (!cod_slurm_read_default_memory(&fresh, err))
			return false;
		json_decref(self->default_memory);
		self->default_memory = fresh;
		self->partitions_read_at = cod_now_ms();
	}
	world->default_memory = self->default_memory;
	/* The time comes first, so that a slow reading cannot make a lease look older than it is. */
	world->now = cod_now_ms();
	return cod_roster_list(self->roster, &world->members, err);
}

/* Apart from the plan, since nodes mount /home whether or not Slurm is up. */
static bool export_home(struct cod_reconciler *self, struct cod_error *err)
{
	cod_cleanup(cod_members_free) struct cod_members members = { 0 };
	return !self->exports_home ||
	       (cod_roster_list(self->roster, &members, err) && cod_addresses_publish(&members, &self->addresses, err));
}

static void publish(struct cod_reconciler *self, struct cod_outcome *outcome)
{
	pthread_mutex_lock(&self->mutex);
	if (*outcome->error && outcome->pass > 1 && !cod_equal(outcome->error, self->outcome.error))
		cod_log("%s", outcome->error);
	cod_view_free(&self->outcome.view);
	self->outcome = *outcome;
	pthread_mutex_unlock(&self->mutex);
	eventfd_write(self->notify, 1);
}

/* True if there is reason to look again soon. */
static bool run_pass(struct cod_reconciler *self, int64_t number)
{
	struct cod_world world = { .spec = self->spec };
	struct cod_outcome outcome = { .pass = number };
	cod_cleanup(cod_plan_free) struct cod_plan plan = { 0 };
	struct cod_error err;
	bool done = export_home(self, &err) && look(self, &world, &err);
	if (done) {
		cod_plan_make(&world, &plan);
		done = carry_out(self, &plan, &err);
	}
	if (!done)
		snprintf(outcome.error, sizeof(outcome.error), "%.500s", err.message);
	outcome.settled = done && plan.count == 0;
	outcome.view = world.view;
	publish(self, &outcome);
	cod_members_free(&world.members);
	return !outcome.settled || plan.awaits_slurm;
}

/* Returns the next pass's number, or 0 to stop. */
static int64_t await_turn(struct cod_reconciler *self, int64_t until_ms, bool *ret_woken)
{
	struct timespec until = { .tv_sec = until_ms / 1000, .tv_nsec = until_ms % 1000 * 1000000 };
	pthread_mutex_lock(&self->mutex);
	while (!self->wanted && !self->stopping &&
	       pthread_cond_clockwait(&self->woken, &self->mutex, CLOCK_MONOTONIC, &until) == 0)
		continue;
	*ret_woken = self->wanted;
	self->wanted = false;
	int64_t number = self->stopping ? 0 : ++self->passes_begun;
	pthread_mutex_unlock(&self->mutex);
	return number;
}

static void *run(void *context)
{
	struct cod_reconciler *self = context;
	int64_t next_at = 0, quiet_at = cod_now_ms();
	bool woken;
	for (int64_t number; (number = await_turn(self, next_at, &woken));) {
		int64_t began = cod_now_ms();
		if (woken)
			quiet_at = began;
		bool unsettled = run_pass(self, number);
		/* The longer nothing has happened, and the more a look costs, the less often it is worth looking. */
		int64_t now = cod_now_ms(),
			idle_pause = cod_min(cod_max(IDLE_PAUSE_MS, 20 * (now - began)), IDLE_PAUSE_MAX_MS);
		next_at = now + (unsettled ? cod_min(3 + (now - quiet_at) / 8, idle_pause) : idle_pause);
		if (!unsettled)
			quiet_at = next_at;
	}
	return NULL;
}

bool cod_reconciler_start(const json_t *spec, struct cod_roster *roster, bool exports_home, int notify,
                          struct cod_reconciler **ret, struct cod_error *err)
{
	cod_autofree struct cod_reconciler *self = cod_new(1, sizeof(*self));
	*self = (struct cod_reconciler){
		.spec = spec,
		.roster = roster,
		.exports_home = exports_home,
		.notify = notify,
		.default_memory = json_object(),
		.partitions_read_at = cod_now_ms(),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.woken = PTHREAD_COND_INITIALIZER,
	};
	if (!cod_thread_start(&self->thread, run, self))
		return cod_fail(err, EAGAIN, "cannot start the reconciler's thread");
	*ret = cod_take(self);
	return true;
}

void cod_reconciler_stop(struct cod_reconciler *self)
{
	pthread_mutex_lock(&self->mutex);
	self->stopping = true;
	pthread_cond_signal(&self->woken);
	pthread_mutex_unlock(&self->mutex);
	pthread_join(self->thread, NULL);
	cod_view_free(&self->outcome.view);
	json_decref(self->default_memory);
	free(self->addresses);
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
