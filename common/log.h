#pragma once

#include "common/base.h"

/* A daemon's log: one time-stamped line on stderr, which is the console or the journal. Thread-safe. */
void cod_log(const char *format, ...) COD_PRINTF(1);
