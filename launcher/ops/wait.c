#include "launcher/ops/wait.h"

#include "common/clock.h"
#include "common/map.h"
#include "common/progress.h"
#include "launcher/ops/bootstrap.h"
#include "launcher/ops/feed.h"
#include "launcher/ops/reach.h"

#define REDRAW_MS 200
#define MISSING_NAMED 10
#define CONSOLE_LINES 8
#define FAILED_LISTS_MAX 8 /* each has had its own retries, for most of a minute */
/* Machines that are broken fail alike, so only so many are replaced, and a tenth of those that are wanted. */
#define REPLACEMENTS_MIN 3

struct wait {
	const struct cod_remote *remote;
	int64_t wanted, ready, joined;

	/* The instances that are not waited for: the ignored ones, and those counted in were_ready. */
	struct cod_map settled;
	/* Nodes of autoscaled groups count for good, as the first may idle out before the last is up. */
	int64_t were_ready;
	int64_t replaced;

	struct cod_machines machines;
	struct cod_feed feed;
	struct cod_status status;
	bool has_listed;
	int failed_lists;
	int64_t listed_at, console_read_at;
};

static void wait_free(struct wait *self)
{
	cod_feed_close(&self->feed);
	cod_map_free(&self->settled);
	cod_machines_clear(&self->machines);
	cod_status_clear(&self->status);
}

/* NULL for the head's, and for a name that the spec does not have. */
static const struct cod_group *group_named(const struct wait *self, const char *name)
{
	return name ? cod_spec_group(self->remote->cluster->spec, name) : NULL;
}

static bool matters(const struct wait *self, const char *instance, const char *group_name)
{
	const struct cod_group *group = group_named(self, group_name);
	if (group && group->is_external)
		return false;
	return !cod_map_get(&self->settled, instance);
}

static bool node_matters(const struct wait *self, const struct cod_node_status *node)
{
	return matters(self, node->instance, node->group);
}

/* An unhealthy node has come up, and waiting longer would not heal it. */
static bool has_come_up(const struct cod_node_status *node)
{
	return cod_node_works(node) || (node->is_kept_out && node->state == COD_NODE_DRAINING);
}

static void count_nodes(struct wait *self)
{
	self->ready = 0;
	self->joined = 0;
	cod_each (node, self->status.nodes) {
		if (!node_matters(self, node))
			continue;

		const struct cod_group *group = group_named(self, node->group);
		if (group && cod_group_autoscales(group) && has_come_up(node)) {
			cod_map_put(&self->settled, node->instance, group);
			self->were_ready++;
			continue;
		}
		self->ready += has_come_up(node);
		self->joined += node->name != NULL;
	}
	self->ready += self->were_ready;
	self->joined += self->were_ready;
}

/* The machines boot on while their cloud does not answer, and the last list serves meanwhile. */
static bool list_machines(struct wait *self, struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (cod_remote_list(self->remote, &machines, err)) {
		cod_machines_clear(&self->machines);
		self->machines = machines;
		machines = (struct cod_machines){ 0 };
		return true;
	}

	bool may_pass = err->kind == COD_ERROR_TRANSIENT || err->kind == COD_ERROR_THROTTLED;
	if (!may_pass || self->failed_lists == FAILED_LISTS_MAX)
		return false;

	self->failed_lists++;
	cod_note("Trying again, as this may pass: %s", err->message);
	return true;
}

static bool refresh(struct wait *self, struct cod_error *err)
{
	if (!self->has_listed ||
	    cod_now_ms() - self->listed_at >= cod_provider_poll_ms(self->remote->provider->groups)) {
		if (!list_machines(self, err))
			return false;
		self->has_listed = true;
		self->listed_at = cod_now_ms();
	}

	cod_status_clear(&self->status);
	cod_status_merge(self->remote->cluster, &self->machines, self->feed.report, &self->status);
	count_nodes(self);
	return true;
}

/* Adds the end of a machine's console to @err, and is false. */
static bool fail_with_console(const struct wait *self, const char *instance, const char *label, struct cod_error *err)
{
	cod_autofree char *console = NULL;
	struct cod_error ignored;
	if (!self->remote->provider->console(self->remote->cluster, instance, &console, &ignored))
		return false;

	if (*cod_trim(cod_printable(console)))
		cod_error_append(err, "\nThe last lines of the console log of %s are:\n%s", label,
		                 cod_last_lines(console, CONSOLE_LINES));
	return false;
}

/* The first machine in @state that is waited for, starting with the head; or NULL. */
static const struct cod_node_status *find_in_state(const struct wait *self, enum cod_node_state state)
{
	if (cod_node_is(self->status.head, state))
		return self->status.head;

	cod_each (node, self->status.nodes)
		if (node->state == state && node_matters(self, node))
			return node;
	return NULL;
}

/* A cloud takes back spot machines, and loses others, while they boot. */
static bool may_replace(const struct wait *self, const struct cod_machine *machine)
{
	if (!self->remote->provider->can.is_remote || machine->role != COD_ROLE_NODE)
		return false;
	return self->replaced < REPLACEMENTS_MIN + self->wanted / 10;
}

/* All of the group's that are off go together, as some clouds count those towards its size. */
static bool replace(struct wait *self, const char *group, struct cod_error *err)
{
	cod_autostrings struct cod_strings dead = { 0 };
	int64_t size = 0;
	cod_each (machine, self->machines) {
		if (!cod_equal(machine->group, group))
			continue;

		size++;
		if (machine->running)
			continue;
		cod_note("Machine %s powered off while it was booting; replacing it.", machine->instance);
		cod_strings_add(&dead, machine->instance);
	}
	self->replaced += (int64_t)dead.count;
	self->has_listed = false;

	const struct cod_group_provider *groups = self->remote->provider->groups;
	if (!groups->remove(self->remote->cluster, &dead, err))
		return false;
	return groups->grow(self->remote->cluster, group, size, err);
}

static bool check_machines(struct wait *self, struct cod_error *err)
{
	/* A cloud's list may lag, so there only the time-out says that a head is missing. */
	if (!self->status.head && !self->remote->provider->can.is_remote)
		return cod_fail(err, COD_ERROR_HEAD_DOWN, "the cluster's machines no longer exist");

	cod_each (machine, self->machines) {
		if (machine->running || !matters(self, machine->instance, machine->group))
			continue;
		if (may_replace(self, machine))
			return replace(self, machine->group, err);

		cod_error_set(err, COD_ERROR_HEAD_DOWN, "machine %s powered off while it was booting",
		              machine->instance);
		return fail_with_console(self, machine->instance, machine->instance, err);
	}

	const struct cod_node_status *failed = find_in_state(self, COD_NODE_FAILED);
	if (failed)
		return cod_fail(err, COD_ERROR_FAILED, "%s failed: %s%s", cod_node_label(failed), failed->error ?: "",
		                failed->reason ?: "");

	/* Machines mostly fail alike, so the first that is not up speaks for the rest. */
	const struct cod_node_status *booting = find_in_state(self, COD_NODE_BOOTING);
	if (!booting)
		return true;
	return cod_bootstrap_check_console(self->remote, booting->instance, cod_node_label(booting),
	                                   &self->console_read_at, err);
}

static bool fail_head_not_ready(const struct wait *self, long long timeout_s, struct cod_error *err)
{
	const struct cod_node_status *head = self->status.head;
	cod_autofree char *limit = cod_span_text(timeout_s);
	cod_error_set(err, COD_ERROR_TIMEOUT, "the head is not ready after %s: %s", limit,
	              cod_status_head_error(&self->status));
	cod_provider_quote(self->remote->provider, self->remote->cluster, err);
	if (!head)
		return false;

	cod_reach_diagnose(self->remote, err);
	return fail_with_console(self, head->instance, head->name, err);
}

static bool fail_nodes_missing(const struct wait *self, long long timeout_s, struct cod_error *err)
{
	cod_autofree char *limit = cod_span_text(timeout_s);
	cod_error_set(err, COD_ERROR_TIMEOUT, "only %lld of %lld nodes can take jobs after %s", (long long)self->ready,
	              (long long)self->wanted, limit);

	const struct cod_node_status *first = NULL;
	int missing = 0;
	cod_each (node, self->status.nodes) {
		if (!node_matters(self, node) || has_come_up(node))
			continue;
		missing++;
		if (missing > MISSING_NAMED)
			continue;

		const char *reason = node->reason ?: "";
		cod_error_append(err, "%s%s (%s, %s%s%s)", first ? ", " : "; missing: ", cod_node_label(node),
		                 node->address, cod_node_state_names[node->state], *reason ? ": " : "", reason);
		if (!first)
			first = node;
	}

	if (missing > MISSING_NAMED)
		cod_error_append(err, " and %d more", missing - MISSING_NAMED);
	cod_provider_quote(self->remote->provider, self->remote->cluster, err);
	if (!first)
		return false;
	return fail_with_console(self, first->instance, cod_node_label(first), err);
}

static void show_progress(const struct wait *self)
{
	/* An update looks here after each of its steps, mostly to find that no node is missing. */
	if (self->settled.count > 0 && !self->feed.report)
		return;

	if (self->wanted == 0)
		cod_progress("Waiting for the head");
	else if (!self->feed.report)
		cod_progress("Waiting for %lld node%s", (long long)self->wanted, cod_plural(self->wanted));
	else
		cod_progress("Head %s; %lld of %lld nodes joined, %lld ready",
		             cod_node_works(self->status.head) ? "up" : "booting", (long long)self->joined,
		             (long long)self->wanted, (long long)self->ready);
}

static bool await_nodes(struct wait *self, struct cod_error *err)
{
	int64_t timeout_ms = cod_remote_boot_timeout_ms(self->remote, self->wanted);
	int64_t deadline = cod_now_ms() + timeout_ms;
	while (cod_check_interrupt(err)) {
		if (!refresh(self, err))
			return false;
		if (!check_machines(self, err))
			return false;

		bool head_is_ready = cod_node_works(self->status.head);
		if (head_is_ready && self->ready >= self->wanted)
			return true;
		if (cod_now_ms() >= deadline && !head_is_ready)
			return fail_head_not_ready(self, timeout_ms / COD_SECOND, err);
		if (cod_now_ms() >= deadline)
			return fail_nodes_missing(self, timeout_ms / COD_SECOND, err);

		show_progress(self);
		const struct cod_machine *head =
			self->remote->cluster->record.head ?: cod_machines_head(&self->machines);
		if (!cod_feed_connect(&self->feed, self->remote, head, err))
			return false;
		cod_feed_read(&self->feed, REDRAW_MS);
	}
	return false;
}

static void mention_sick_nodes(const struct cod_status *status, const struct cod_strings *ignored)
{
	cod_each (node, status->nodes) {
		if (!node->sickness || (ignored && cod_strings_contain(ignored, node->instance)))
			continue;

		cod_note("Warning: %s fails its health check: %s", cod_node_label(node), node->sickness);
		return;
	}
}

bool cod_wait_for_nodes(const struct cod_remote *remote, int64_t count, const struct cod_strings *ignored,
                        struct cod_status *ret_status, struct cod_error *err)
{
	cod_cleanup(wait_free) struct wait self = { .remote = remote, .wanted = count, .feed = COD_FEED_CLOSED };
	if (ignored)
		cod_map_put_strings(&self.settled, ignored);
	if (!await_nodes(&self, err))
		return false;

	mention_sick_nodes(&self.status, ignored);
	if (ret_status) {
		*ret_status = self.status;
		self.status = (struct cod_status){ 0 };
	}
	return true;
}
