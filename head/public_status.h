/*
 * The part of the status that any user may see. The daemon leaves it in a file, so that no user ever talks to the
 * daemon, and none can keep it busy.
 */
#pragma once

#include "cluster/protocol.h"
#include "head/head.h"

/* Any user can read it, and the daemon and root can write there. */
#define COD_PUBLIC_FOLDER COD_MACHINE_RUN "/public"

/* Call it while the daemon is still root. */
bool cod_public_status_prepare(struct cod_error *err);
/* Writes the file, unless that was done a moment ago. */
void cod_public_status_publish(struct cod_head *head);
/* Answers cod_route_public_status, in the caller's own process. */
bool cod_public_status_run(const void *request, void *reply, struct cod_error *err);
