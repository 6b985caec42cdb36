/* Times as Slurm's commands read and print them. */
#pragma once

#include "common/base.h"

#include <time.h>

/* A date, with or without a time of day; a time of today; "today"; or "now", as in now-2days. All are local time. */
bool cod_moment_parse(const char *text, time_t *ret);
/* YYYY-MM-DDTHH:MM:SS, or "Unknown" for 0. */
char *cod_moment_format(time_t moment);

/* The seconds in [[DAYS-]HH:]MM:SS[.FRACTION]; 0 for a word such as UNLIMITED. */
double cod_span_parse(const char *text);
/* [DAYS-]HH:MM:SS */
char *cod_span_format(int64_t seconds);
