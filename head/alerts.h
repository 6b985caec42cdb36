/*
 * What the admins are to hear of. An alert stands from when it is raised until it is lifted, and is sent once in that
 * time. So whoever watches a condition may raise or lift its alert at every look. Root and the daemon can both call
 * these, and a failure is only logged, as it must hold nothing up.
 */
#pragma once

#include "cluster/alert.h"
#include "cluster/protocol.h"

#define COD_ALERTS_FOLDER COD_MACHINE_STATE "/alerts"
#define COD_STANDING_ALERTS COD_ALERTS_FOLDER "/standing"
/* Each alert waits here, under the name that it has while it stands, until it has been handed to the channels. */
#define COD_ALERT_OUTBOX COD_ALERTS_FOLDER "/outbox"
/* For what those who raise alerts have to remember. */
#define COD_ALERT_MARKS COD_ALERTS_FOLDER "/marks"
#define COD_ALERT_FILE_PATTERN "[0-9a-f]{32}"

/* Makes the folders. It needs root. */
bool cod_alerts_prepare(struct cod_error *err);

/*
 * @kind and @subject together name the alert. Raising one that stands changes its text, and sends nothing. The text is
 * one or more whole sentences.
 */
void cod_alert_raise(const char *kind, const char *subject, const char *format, ...) COD_PRINTF(3);
void cod_alert_lift(const char *kind, const char *subject);
/* Lifts the alerts of @kind whose subject is not among @subjects. */
void cod_alerts_lift_others(const char *kind, const struct cod_strings *subjects);
void cod_alerts_standing(struct cod_alerts *ret);
/* The oldest comes first. */
void cod_alerts_sort(struct cod_alerts *alerts);
