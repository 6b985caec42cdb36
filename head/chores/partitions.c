/* Keeps in force what the partitions take from the accounting database, which an admin can change at any time. */
#include "head/chores/partitions.h"

#include "common/clock.h"
#include "head/slurm/partition_needs.h"

static bool is_wanted(const struct cod_spec *spec)
{
	return spec->accounting;
}

static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	if (!cod_partitions_enter_accounts(spec, err))
		return false;
	return cod_partitions_mend_qos(spec, err);
}

const struct cod_chore cod_partitions_chore = {
	.name = "partitions",
	.period_ms = COD_MINUTE,
	.timeout_ms = 2 * COD_MINUTE,
	.needs_lock = true,
	.is_wanted = is_wanted,
	.run = run,
};
