/* Keeps the homes and Slurm's associations in step with the members of the directory's groups. */
#include "head/chores/directory.h"

#include "common/clock.h"
#include "head/directory/follow.h"

static bool is_wanted(const struct cod_spec *spec)
{
	return spec->directory != NULL;
}

static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	return cod_directory_follow(spec, NULL, err);
}

/* With the 15 s for which sssd keeps a group, a new member is in within a minute. */
const struct cod_chore cod_directory_chore = {
	.name = "directory",
	.period_ms = 20 * COD_SECOND,
	.timeout_ms = 10 * COD_MINUTE,
	.needs_lock = true,
	.is_wanted = is_wanted,
	.run = run,
};
