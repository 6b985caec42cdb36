/* What a command tells the person who runs it. All of it goes to stderr. */
#pragma once

#include "common/error.h"

/* A line that stays. */
void cod_note(const char *format, ...) COD_PRINTF(1);

/* What is going on now: redrawn in place on a terminal, else printed when it changes, at most once a second. */
void cod_progress(const char *format, ...) COD_PRINTF(1);
void cod_progress_clear(void);

/* States @consequence and asks whether to go on. With no terminal to ask on, it fails unless @yes. */
bool cod_confirm(bool yes, const char *consequence, struct cod_error *err);
