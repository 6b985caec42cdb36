/* Sends the end of a node's log to the head, which keeps it for when the node has gone. */
#pragma once

#include "firstboot/registration.h"

/* It starts as zeros. */
struct cod_log_tail {
	int64_t due_at;
	char *sent;
	enum cod_phase phase; /* at the last call */
	enum cod_health_verdict verdict;
	pid_t stuck;
};

/* As many of the last lines as fit into a message. */
char *cod_log_tail_read(struct cod_log_tail *tail, const struct cod_host *host);
/* Sends it if @phase or @verdict is new trouble, or else now and then if it has changed. A failure does not matter. */
void cod_log_tail_follow(struct cod_log_tail *tail, struct cod_registration *link, enum cod_phase phase,
                         enum cod_health_verdict verdict, int64_t heartbeat_ms);
