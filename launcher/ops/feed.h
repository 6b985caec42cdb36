/* The head's status as it changes. One connection stays open, so that news shows at once. */
#pragma once

#include "cluster/status.h"
#include "common/file.h"
#include "launcher/ops/remote.h"

/* Start with COD_FEED_CLOSED. */
struct cod_feed {
	struct cod_head_status *report; /* the latest; NULL until there is one */

	pid_t follower; /* it runs `cod-head status --follow`, which prints a line for each pass of the reconciler */
	int lines;
	int64_t connected_at;
	struct cod_bytes unread;
};

#define COD_FEED_CLOSED ((struct cod_feed){ .lines = -1 })

/* Connects to @head, which may be NULL or off, unless that is done or has only just been tried. */
bool cod_feed_connect(struct cod_feed *feed, const struct cod_remote *remote, const struct cod_machine *head,
                      struct cod_error *err);
/* Waits up to @timeout_ms for news. If the connection has ended, the next cod_feed_connect() makes another. */
void cod_feed_read(struct cod_feed *feed, int timeout_ms);
void cod_feed_close(struct cod_feed *feed);
