/* A stretch of time, and the dates by which people name one. */
#pragma once

#include "common/schema.h"

/* Later than any moment that cod deals with. */
#define COD_NO_END_S ((int64_t)1 << 40)

/* In seconds since 1970. It includes its start, and not its end. */
struct cod_period {
	int64_t from_s, to_s;
};

#define COD_ALL_TIME ((struct cod_period){ 0, COD_NO_END_S })

extern const struct cod_schema cod_period_schema;

/*
 * Reads a year, a month, a day or a moment, such as 2027-03, 5 March 2027, yesterday or 2027-03-05 14:30, and gives
 * all of it. A date is in the local time zone, and one without a year is the latest that has begun by @now_s.
 */
bool cod_period_parse(const char *text, int64_t now_s, struct cod_period *ret, struct cod_error *err);
/* Such as "2027-03-05 14:30 CET", in the local time zone. */
char *cod_local_time_text(int64_t moment_s);
/* From the first of the month that has @now_s, in UTC. */
struct cod_period cod_period_this_month(int64_t now_s);
/* How many seconds the two have in common. */
int64_t cod_period_overlap_s(struct cod_period a, struct cod_period b);
