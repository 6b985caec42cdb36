/* The route by which an admin tries the channels that alerts take. */
#pragma once

#include "cluster/route.h"

struct cod_alert_trial {
	char *channel; /* "mail" or "webhook" */
	char *to;      /* NULL for the webhook, whose URL is a secret */
	char *error;   /* NULL if the alert was accepted */
};

struct cod_alert_test {
	struct {
		struct cod_alert_trial *items;
		size_t count;
	} trials;
};

COD_DEFINE_CLEAR(cod_alert_test)

/* Sends a test alert on each channel at once, past the queues. It fails only if there is no channel. */
extern const struct cod_route cod_route_test_alert;

bool cod_alert_test_has_passed(const struct cod_alert_test *test);
/* A line for each trial. */
char *cod_alert_test_text(const struct cod_alert_test *test);
