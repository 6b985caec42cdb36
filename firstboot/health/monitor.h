/*
 * The thread that checks a node's health: at each interval, and whenever a job has ended. It holds that job's epilog,
 * and with it the next job, until the node has proved healthy or the head has had the chance to drain it. A check that
 * hangs holds up no heartbeat. There is one monitor, and it lasts as long as firstboot.
 */
#pragma once

#include "firstboot/health/checks.h"

/* Takes @checks over, and runs them at once. With NULL it pauses, as while mounts change, and keeps its verdict. */
void cod_monitor_use(struct cod_checks *checks);

/* The latest verdict. *@ret_is_awaited says that an epilog waits for the head to heed it. */
struct cod_health cod_monitor_read(bool *ret_is_awaited);
/* The head has done what it will do about @verdict. */
void cod_monitor_heeded(enum cod_health_verdict verdict);
/* Sleeps, but not past an interruption, or news that the head should hear at once. */
void cod_monitor_sleep(int64_t ms);
