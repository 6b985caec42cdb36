#include "launcher/wait.h"

#include "cluster/site.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "launcher/status.h"
#include "launcher/stock.h"

#include <poll.h>

#define REDRAW_MS 200
#define FOLLOW_RETRY_MS 500
#define MISSING_NAMED 10
#define CONSOLE_LINES 8

struct wait {
	const struct cod_remote *remote;
	const json_t *ignored;
	int64_t wanted, ready, joined;
	json_t *machines, *roster, *status;
	json_t *were_ready; /* by instance, in autoscaled groups, where the first may idle out before the last is up */
	int64_t listed_at, console_read_at;

	/* `cod-head status --follow`, which prints a line whenever the head has news. */
	pid_t follower;
	int news;
	int64_t followed_at;
	struct cod_bytes unread;
};

static void stop_following(struct wait *self)
{
	cod_closep(&self->news);
	if (self->follower)
		cod_process_stop(self->follower, 0);
	self->follower = 0;
	cod_bytes_free(&self->unread);
}

static void wait_free(struct wait *self)
{
	stop_following(self);
	json_decref(self->machines);
	json_decref(self->roster);
	json_decref(self->status);
	json_decref(self->were_ready);
}

static bool follow(struct wait *self, struct cod_error *err)
{
	const json_t *head =
		json_object_get(self->remote->cluster->record, "head") ?: cod_machines_head(self->machines);
	if (self->follower || !cod_json_flag(head, "running") || cod_now_ms() - self->followed_at < FOLLOW_RETRY_MS)
		return true;
	self->followed_at = cod_now_ms();
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	int ends[2];
	if (!cod_remote_command(self->remote, head, "root", COD_ARGV("cod-head", "status", "--follow"), &argv, err))
		return false;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return cod_fail_errno(err, "cannot make a pipe: %m");
	cod_autoclose int output = ends[1];
	self->news = ends[0];
	struct cod_command command = {
		.argv = cod_strings_argv(&argv), .output = output, .errors = output, .detached = true
	};
	return cod_process_start(&command, &self->follower, err);
}

/* Only the newest whole line matters. One that is not JSON says why the head cannot be reached yet. */
static void read_news(struct wait *self)
{
	char block[64 * COD_KIB];
	if (poll(&(struct pollfd){ .fd = self->news, .events = POLLIN }, 1, REDRAW_MS) <= 0)
		return;
	ssize_t count = read(self->news, block, sizeof(block));
	if (count <= 0) {
		stop_following(self);
		return;
	}
	cod_bytes_append(&self->unread, block, (size_t)count);
	char *end = strrchr(self->unread.data, '\n');
	if (!end)
		return;
	*end++ = '\0';
	const char *line = cod_last_lines(self->unread.data, 1);
	json_decref(self->roster);
	if (!(self->roster = json_loads(line, 0, NULL))) {
		self->roster = json_object();
		cod_json_set_text(self->roster, "error", line);
	}
	self->unread.size = strlen(end);
	memmove(self->unread.data, end, self->unread.size + 1);
}

static bool matters(const struct wait *self, const json_t *machine)
{
	const char *instance = cod_json_text(machine, "instance");
	return !cod_json_contains(self->ignored, instance) && !json_object_get(self->were_ready, instance) &&
	       !cod_group_is_external(cod_spec_group(self->remote->cluster->spec, cod_json_text(machine, "group")));
}

static bool is_ready(const json_t *machine)
{
	return cod_machine_is(machine, "idle") || cod_machine_is(machine, "busy");
}

static bool update(struct wait *self, struct cod_error *err)
{
	if (!self->machines || cod_now_ms() - self->listed_at >= cod_provider_poll_ms(self->remote->provider)) {
		json_decref(cod_take(self->machines));
		if (!cod_remote_list(self->remote, &self->machines, err))
			return false;
		self->listed_at = cod_now_ms();
	}
	json_decref(self->status);
	self->status = cod_status_merge(self->remote->cluster, self->machines, self->roster);
	cod_json_each (node, json_object_get(self->status, "nodes"))
		if (matters(self, node) && is_ready(node) &&
		    cod_group_autoscales(cod_spec_group(self->remote->cluster->spec, cod_json_text(node, "group"))))
			json_object_set_new(self->were_ready, cod_json_text(node, "instance"), json_true());
	self->ready = self->joined = (int64_t)json_object_size(self->were_ready);
	cod_json_each (node, json_object_get(self->status, "nodes")) {
		self->ready += matters(self, node) && is_ready(node);
		self->joined += matters(self, node) && json_is_string(json_object_get(node, "name"));
	}
	return true;
}

static void append_console(const struct wait *self, const json_t *machine, struct cod_error *err)
{
	cod_autofree char *console = NULL;
	const struct cod_remote *remote = self->remote;
	if (remote->provider->console(remote->cluster, cod_json_text(machine, "instance"), &console,
	                              &(struct cod_error){ 0 }) &&
	    *cod_trim(cod_printable(console)))
		cod_error_append(err, "\nThe console of %s ends:\n%s", cod_machine_label(machine),
		                 cod_last_lines(console, CONSOLE_LINES));
}

static bool check_machines(struct wait *self, struct cod_error *err)
{
	/* A cloud's list may lag, so there only the time-out says that a head is missing. */
	if (!cod_machines_head(self->machines) && !self->remote->provider->service)
		return cod_fail(err, COD_ERROR_HEAD_DOWN, "the cluster's machines have gone");
	cod_json_each (machine, self->machines) {
		if (matters(self, machine) && !cod_json_flag(machine, "running")) {
			cod_fail(err, COD_ERROR_HEAD_DOWN, "machine %s went off while it booted", cod_machine_label(machine));
			append_console(self, machine, err);
			return false;
		}
	}
	json_auto_t *all = json_pack("[O]", json_object_get(self->status, "head"));
	json_array_extend(all, json_object_get(self->status, "nodes"));
	cod_json_each (machine, all)
		if (matters(self, machine) && cod_machine_is(machine, "failed"))
			return cod_fail(err, COD_ERROR_FAILED, "%s failed: %s%s", cod_machine_label(machine),
			                cod_json_text(machine, "error"), cod_json_text(machine, "reason"));
	/* Machines mostly fail alike, so the first that is not up speaks for the rest. */
	cod_json_each (machine, all)
		if (matters(self, machine) && cod_machine_is(machine, "booting"))
			return cod_stock_check_console(self->remote, machine, &self->console_read_at, err);
	return true;
}

static bool fail_timed_out(const struct wait *self, int64_t timeout_ms, struct cod_error *err)
{
	const json_t *head = json_object_get(self->status, "head"), *first = NULL;
	if (!is_ready(head)) {
		cod_fail(err, COD_ERROR_TIMEOUT, "the head is not ready after %lld s: %s", (long long)timeout_ms / 1000,
		         cod_json_text(head, "error"));
		append_console(self, head, err);
		return false;
	}
	cod_fail(err, COD_ERROR_TIMEOUT, "only %lld of %lld nodes can take jobs after %lld s", (long long)self->ready,
	         (long long)self->wanted, (long long)timeout_ms / 1000);
	int missing = 0;
	cod_json_each (node, json_object_get(self->status, "nodes")) {
		if (!matters(self, node) || is_ready(node) || ++missing > MISSING_NAMED)
			continue;
		const char *reason = cod_json_text(node, "reason");
		cod_error_append(err, "%s%s (%s, %s%s%s)", first ? ", " : "; missing: ", cod_machine_label(node),
		                 cod_json_text(node, "address"), cod_json_text(node, "state"), *reason ? ": " : "",
		                 reason);
		first = first ?: node;
	}
	if (missing > MISSING_NAMED)
		cod_error_append(err, " and %d more", missing - MISSING_NAMED);
	if (first)
		append_console(self, first, err);
	return false;
}

bool cod_wait_for_nodes(const struct cod_remote *remote, int64_t count, const json_t *ignored, json_t **ret_status,
                        struct cod_error *err)
{
	cod_cleanup(wait_free) struct wait self = {
		.remote = remote, .ignored = ignored, .wanted = count, .were_ready = json_object(), .news = -1
	};
	int64_t timeout = cod_json_integer(remote->cluster->spec, "timeout") * COD_SECOND
	                          ?: remote->provider->boot_timeout_ms +
	                                     count * remote->provider->boot_timeout_per_node_ms +
	                                     cod_site_boot_allowance_s(remote->cluster->spec) * COD_SECOND;
	for (int64_t deadline = cod_now_ms() + timeout; cod_check_interrupt(err); read_news(&self)) {
		if (!update(&self, err) || !check_machines(&self, err))
			return false;
		bool head_is_ready = is_ready(json_object_get(self.status, "head"));
		if (head_is_ready && self.ready >= count) {
			if (ret_status)
				*ret_status = cod_take(self.status);
			return true;
		}
		if (cod_now_ms() >= deadline)
			return fail_timed_out(&self, timeout, err);
		if (count == 0)
			cod_progress("Waiting for the head");
		else if (!self.roster)
			cod_progress("Waiting for %lld node%s", (long long)count, cod_plural(count));
		else
			cod_progress("Head %s; %lld of %lld nodes joined, %lld ready", head_is_ready ? "up" : "booting",
			             (long long)self.joined, (long long)count, (long long)self.ready);
		if (!follow(&self, err))
			return false;
	}
	return false;
}
