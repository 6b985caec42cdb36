#pragma once

#include <stdbool.h>

/*
 * Makes this process, which is PID 1, the machine's init. Returns in a child, which does the real work, while the
 * parent collects orphans and passes on the signal to shut down. The machine is off once the child has exited; if
 * the child crashes, or after SIGUSR1, the machine starts afresh.
 */
void cod_init_run(void);
/* For the child: whether it has been told to end so that the machine can reboot. */
bool cod_init_is_rebooting(void);
