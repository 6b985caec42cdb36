/* What the admins get about one alert, or about several at once: a mail, or a post to the webhook. */
#pragma once

#include "cluster/alert.h"
#include "cluster/spec.h"
#include "head/mail/letter.h"

/* Adds the addresses that alerts go to. There are none without a relay. */
void cod_alert_recipients(const struct cod_spec *spec, struct cod_strings *ret);
/* NULL if there is none. It is a secret. */
const char *cod_alert_webhook(const struct cod_spec *spec);

struct cod_letter cod_alert_letter(const struct cod_spec *spec, const struct cod_alerts *alerts, const char *to);
/* It fails with COD_ERROR_INVALID if the server refuses what is in the post, so that another try is of no use. */
bool cod_alert_post(const struct cod_spec *spec, const struct cod_alerts *alerts, struct cod_error *err);
