/*
 * Readies the head to be replaced. Only firstboot can keep a daemon down, so it does the work, in its main loop, and
 * the routes ask it to over a socket.
 */
#pragma once

#include "cluster/route.h"
#include "head/setup/chore_runner.h"
#include "system/host.h"

struct cod_hand_off {
	int listener;            /* -1 at first */
	int64_t copy_expires_at; /* of an earlier head's copy, by cod_now_ms(); 0 until this head is up */
};

/* What a hand-off needs from the boot. */
struct cod_hand_off_head {
	struct cod_host *host;
	struct cod_chore_runner *chores; /* a hand-off stops it, and the main loop starts it again */
	bool is_up; /* its boot has succeeded, so its daemons are to run again if the hand-off is called off */
};

/* Has firstboot carry out @route, which is hand-off, carry-on or follow-config. */
bool cod_hand_off_ask(const struct cod_route *route, struct cod_error *err);

/* The rest is for firstboot. */
bool cod_hand_off_listen(struct cod_hand_off *self, struct cod_error *err);
/* Answers a request, if one is waiting. After a hand-off it returns only when that has ended, or firstboot is to. */
void cod_hand_off_serve(struct cod_hand_off *self, const struct cod_hand_off_head *head);
