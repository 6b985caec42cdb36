/* Tells the launcher at once of a daemon on the head that dies again and again, whatever the boot is waiting for. */
#pragma once

#include "system/services.h"

/* Keeps COD_DAEMON_FAILURE_PATH up to date, from a thread that lasts as long as the program. */
bool cod_daemon_watch_start(const struct cod_services *services, struct cod_error *err);
/* Fails with what that file says, if it is there. */
bool cod_daemon_watch_check(struct cod_error *err);
