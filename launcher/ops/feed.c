#include "launcher/ops/feed.h"

#include "common/clock.h"
#include "common/process.h"

#include <poll.h>

#define RETRY_MS 500

static void disconnect(struct cod_feed *feed)
{
	cod_closep(&feed->lines);
	if (feed->follower)
		cod_process_stop(feed->follower, 0);
	feed->follower = 0;
	cod_bytes_free(&feed->unread);
}

bool cod_feed_connect(struct cod_feed *feed, const struct cod_remote *remote, const struct cod_machine *head,
                      struct cod_error *err)
{
	if (feed->follower || !head || !head->running || cod_now_ms() - feed->connected_at < RETRY_MS)
		return true;
	feed->connected_at = cod_now_ms();

	cod_autostrings struct cod_strings argv = { 0 };
	if (!cod_remote_command_on(remote, head, COD_ARGV("cod-head", "status", "--follow"), &argv, err))
		return false;

	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return cod_fail_errno(err, "cannot make a pipe: %m");
	cod_autoclose int output = ends[1];
	feed->lines = ends[0];

	struct cod_command command = {
		.argv = cod_strings_argv(&argv), .output = output, .errors = output, .detached = true
	};
	return cod_process_start(&command, &feed->follower, err);
}

/* A line that is no status says why the head cannot be reached yet. */
static void take_line(struct cod_feed *feed, const char *line)
{
	cod_schema_free(&cod_head_status_schema, feed->report);
	feed->report = cod_new(1, sizeof(*feed->report));

	struct cod_error ignored;
	if (!cod_schema_parse(&cod_head_status_schema, line, strlen(line), feed->report, &ignored))
		feed->report->error = cod_copy(line);
}

void cod_feed_read(struct cod_feed *feed, int timeout_ms)
{
	if (poll(&(struct pollfd){ .fd = feed->lines, .events = POLLIN }, 1, timeout_ms) <= 0)
		return;

	char block[64 * COD_KIB];
	ssize_t count = read(feed->lines, block, sizeof(block));
	if (count <= 0) {
		disconnect(feed);
		return;
	}

	cod_bytes_append(&feed->unread, block, (size_t)count);
	char *end = strrchr(feed->unread.data, '\n');
	if (!end)
		return;

	/* Only the newest whole line matters. */
	*end = '\0';
	take_line(feed, cod_last_lines(feed->unread.data, 1));
	feed->unread.size = strlen(end + 1);
	memmove(feed->unread.data, end + 1, feed->unread.size + 1);
}

void cod_feed_close(struct cod_feed *feed)
{
	disconnect(feed);
	cod_schema_free(&cod_head_status_schema, cod_take(feed->report));
}
