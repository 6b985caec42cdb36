/* Times and sizes, as people write them. */
#pragma once

#include "common/base.h"

/* Reads 90 (seconds), 90s, 30min, 1h30m, 1.5h, 4 hours, 2 days or 1-12:00:00. A part of a second is rounded up. */
bool cod_duration_parse(const char *text, int64_t *ret_seconds);
/* In the largest unit that leaves a whole number: 45s, 90m, 2h or 7d. Many seconds are split up, as in 1h30m15s. */
char *cod_duration_text(int64_t seconds);
/* The same, rounded down to the largest unit of which it has two. */
char *cod_age_text(int64_t seconds);
/* Of a job's time limit that has been checked: one in a form of Slurm's, or with a unit. "infinite" is INT64_MAX. */
int64_t cod_time_limit_minutes(const char *limit);

/* Reads 100 (GB), 100G, 100 GB, 100GiB or 1.5 TB. As on the clouds' disks, a TB is 1024 GB. It rounds up to a GB. */
bool cod_size_parse(const char *text, int64_t *ret_gb);
