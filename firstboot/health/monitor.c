#include "firstboot/health/monitor.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/thread.h"
#include "firstboot/health/owner.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

#define OWNER_LOOK_MS (5 * COD_SECOND)
#define RECHECK_MS (10 * COD_SECOND) /* of a mount or a disk, which costs nothing */
#define HEAD_PATIENCE_MS (30 * COD_SECOND)
#define SLICE_MS 500
#define PIPE_SIZE (64 * COD_KIB)

static struct {
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	bool is_started;
	int wake, news; /* eventfds, for the monitor and for the main thread */

	struct cod_checks *next; /* if has_next */
	bool has_next;
	struct cod_health health;
	bool is_awaited, is_heeded;
} shared = { .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .news = -1 };

/* The thread's own. */
struct monitor {
	int fifo;
	struct cod_checks *checks; /* NULL in a pause */
	struct cod_check_state state;
	struct cod_owner_watch owner;
	struct cod_health health;
	int64_t check_at, look_at;
};

struct epilogs {
	pid_t *items;
	size_t count;
};

/* True if any of their jobs had a GPU. Each line is written whole, and one read takes all that the FIFO can hold. */
static bool read_epilogs(int fifo, struct epilogs *ret)
{
	char text[PIPE_SIZE + 1];
	ssize_t size = read(fifo, text, PIPE_SIZE);
	text[cod_max(size, 0)] = '\0';

	bool had_gpus = false;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		int64_t pid;
		if (!cod_parse_integer(strsep(&line, " "), 2, INT32_MAX, &pid))
			continue;

		*cod_list_add(ret) = (pid_t)pid;
		had_gpus |= !cod_is_empty(line);
	}
	return had_gpus;
}

static void take_next_checks(struct monitor *self)
{
	COD_LOCKED(&shared);
	eventfd_read(shared.wake, &(eventfd_t){ 0 });
	if (!shared.has_next)
		return;

	cod_checks_free(self->checks);
	self->checks = cod_take(shared.next);
	shared.has_next = false;
	self->check_at = self->look_at = 0;
}

/* What was found while the setup changed, or while firstboot was being stopped, does not count. */
static void publish(const struct cod_health *health)
{
	COD_LOCKED(&shared);
	if (shared.has_next || cod_interrupted())
		return;

	bool is_new_verdict = health->verdict != shared.health.verdict;
	bool is_new_owner = health->owner != shared.health.owner;
	bool is_news = is_new_verdict && (cod_health_is_bad(health) || cod_health_is_bad(&shared.health));
	if (is_news)
		cod_log("this machine is %s%s", cod_health_is_bad(health) ? "unhealthy: " : "healthy again",
		        health->reason);
	if (is_new_owner)
		cod_log(health->owner ? "yielding to this machine's owner" : "this machine's owner has left it");

	shared.health = *health;
	shared.is_heeded &= !is_new_verdict;
	if (is_news || is_new_owner)
		eventfd_write(shared.news, 1);
}

static void look_for_owner(struct monitor *self)
{
	if (self->checks->yields_to_owner) {
		self->health.owner = cod_owner_look(&self->owner, cod_owner_quiet_ms(&self->checks->group));
		self->look_at = cod_now_ms() + OWNER_LOOK_MS;
	} else {
		self->health.owner = COD_OWNER_AWAY;
		self->look_at = INT64_MAX;
	}
	publish(&self->health);
}

/* nvidia-smi can take seconds, so it is not run after a job that had no GPU to harm. */
static void check(struct monitor *self, bool is_due, bool had_gpus)
{
	bool with_gpus = is_due || had_gpus || cod_health_is_bad(&self->health);
	enum cod_owner owner = self->health.owner;
	self->health = cod_checks_run(self->checks, &self->state, with_gpus);
	self->health.owner = owner;
	publish(&self->health);

	if (is_due)
		self->check_at = cod_now_ms() + cod_health_interval_ms(&self->checks->group);
	if (cod_health_is_bad(&self->health) && self->health.verdict < COD_HEALTH_GPU)
		self->check_at = cod_min(self->check_at, cod_now_ms() + RECHECK_MS);
}

static void await_head(void)
{
	COD_LOCKED(&shared);
	if (!cod_health_is_bad(&shared.health) || shared.is_heeded)
		return;

	shared.is_awaited = true;
	eventfd_write(shared.news, 1);
	int64_t deadline = cod_now_ms() + HEAD_PATIENCE_MS;
	while (!shared.is_heeded && !shared.has_next)
		if (!cod_thread_wait(&shared.changed, &shared.mutex, deadline))
			break;
	shared.is_awaited = false;
}

static void run_round(struct monitor *self)
{
	struct epilogs epilogs = { 0 };
	bool had_gpus = read_epilogs(self->fifo, &epilogs);
	take_next_checks(self);
	if (self->checks && cod_now_ms() >= self->look_at)
		look_for_owner(self);

	bool is_due = cod_now_ms() >= self->check_at;
	if (self->checks && (is_due || epilogs.count > 0))
		check(self, is_due, had_gpus);
	if (self->checks && epilogs.count > 0)
		await_head();

	cod_each (pid, epilogs)
		kill(*pid, SIGURG);
	free(epilogs.items);
}

/* It is opened for writing too, so that it does not read as ended between two epilogs. */
static int open_fifo(void)
{
	mkfifo(COD_EPILOG_FIFO, 0600);
	int fifo = open(COD_EPILOG_FIFO, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (fifo < 0)
		cod_log("cannot open " COD_EPILOG_FIFO ", so nothing is checked between jobs: %m");
	return fifo;
}

static void *keep_watch(void *context)
{
	(void)context;
	struct monitor self = { .fifo = open_fifo() };
	for (;;) {
		run_round(&self);

		int64_t wait_ms = self.checks ? cod_max(cod_min(self.check_at, self.look_at) - cod_now_ms(), 0) : -1;
		struct pollfd watch[] = { { .fd = self.fifo, .events = POLLIN },
			                  { .fd = shared.wake, .events = POLLIN } };
		poll(watch, COD_COUNT(watch), (int)wait_ms);
	}
	return NULL;
}

static void start(void)
{
	pthread_t thread;
	shared.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	shared.news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	shared.is_started = true;
	if (cod_thread_start(&thread, keep_watch, NULL))
		pthread_detach(thread);
	else
		cod_log("cannot start a thread, so this machine's health is not checked");
}

void cod_monitor_use(struct cod_checks *checks)
{
	COD_LOCKED(&shared);
	if (!shared.is_started)
		start();

	cod_checks_free(shared.next);
	shared.next = checks;
	shared.has_next = true;
	pthread_cond_signal(&shared.changed);
	eventfd_write(shared.wake, 1);
}

struct cod_health cod_monitor_read(bool *ret_is_awaited)
{
	COD_LOCKED(&shared);
	eventfd_read(shared.news, &(eventfd_t){ 0 });
	*ret_is_awaited = shared.is_awaited;
	return shared.health;
}

void cod_monitor_heeded(enum cod_health_verdict verdict)
{
	COD_LOCKED(&shared);
	shared.is_heeded |= verdict == shared.health.verdict;
	pthread_cond_signal(&shared.changed);
}

void cod_monitor_sleep(int64_t ms)
{
	struct pollfd watch = { .fd = shared.news, .events = POLLIN };
	for (int64_t end = cod_now_ms() + ms; !cod_interrupted() && ms > 0; ms = end - cod_now_ms())
		if (poll(&watch, 1, (int)cod_min(ms, SLICE_MS)) > 0)
			return;
}
