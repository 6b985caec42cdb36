/* cod-firstboot as a daemon of an existing machine: a unit where there is systemd, and else a process on its own. */
#pragma once

#include "common/error.h"

/* Where it writes on a machine with no systemd. */
#define COD_OWN_DAEMON_LOG "/var/log/cod-firstboot.log"

/* For the daemon itself: fails if another one runs. */
bool cod_own_daemon_claim(struct cod_error *err);

/* Starts it unless it runs, and waits until this machine has come up. */
bool cod_own_daemon_start(int64_t patience_ms, struct cod_error *err);
bool cod_own_daemon_stop(struct cod_error *err);
