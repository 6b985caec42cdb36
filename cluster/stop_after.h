/* The rule for changing stop-after in a running cluster, on which the launcher and the head must agree. */
#pragma once

#include "common/base.h"

/*
 * Whether it can go from @old_s to @new_s in a cluster that has run for @run_s. A change that would leave less than a
 * minute, and less than before, counts only from the next start.
 */
static inline bool cod_stop_after_change_counts_now(int64_t run_s, int64_t old_s, int64_t new_s)
{
	return new_s - run_s >= 60 || (old_s > 0 && new_s >= old_s);
}
