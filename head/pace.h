/*
 * A token bucket: so many at once, and then one for each interval. Its whole state is the moment at which it is full
 * again, in milliseconds since 1970, of which 0 will do at first.
 */
#pragma once

#include "common/clock.h"

struct cod_pace {
	int64_t burst, interval_ms;
};

/* A bucket that is emptier than empty comes of a clock that has been set back, and counts as full. */
static inline int64_t cod_pace_debt_ms(const struct cod_pace *pace, int64_t full_at)
{
	int64_t debt = cod_max(0, full_at - cod_wall_clock_ms());
	return debt > (pace->burst + 1) * pace->interval_ms ? 0 : debt;
}

/* How many may go now. */
static inline int64_t cod_pace_allowance(const struct cod_pace *pace, int64_t full_at)
{
	return cod_max(0, (pace->burst * pace->interval_ms - cod_pace_debt_ms(pace, full_at)) / pace->interval_ms);
}

/* The state after one has gone. */
static inline int64_t cod_pace_spend(const struct cod_pace *pace, int64_t full_at)
{
	return cod_wall_clock_ms() + cod_pace_debt_ms(pace, full_at) + pace->interval_ms;
}

/* When the next one may go. */
static inline int64_t cod_pace_next(const struct cod_pace *pace, int64_t full_at)
{
	return full_at - (pace->burst - 1) * pace->interval_ms;
}
