#pragma once

#include "cluster/delivery_report.h"
#include "head/chores/chore.h"

extern const struct cod_chore cod_webhook_chore;

/* Has the alert in the file @path wait for the webhook. Doing so twice with the same @name adds it once. */
bool cod_webhook_enqueue(const char *path, const char *name, struct cod_error *err);
void cod_webhook_describe(struct cod_delivery_report *ret);
