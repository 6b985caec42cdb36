#pragma once

/*
 * Makes this process, which is PID 1, the machine's init. Returns in a child, which does the real work, while the
 * parent collects orphans and passes on the signal to shut down. The machine is off once the child has exited; if
 * the child crashes, the machine starts afresh.
 */
void cod_init_run(void);
