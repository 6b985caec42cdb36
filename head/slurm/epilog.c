#include "head/slurm/epilog.h"

#include "cluster/health.h"
#include "cluster/slurm_settings.h"
#include "common/file.h"

#define PATIENCE_S 300
#define MARGIN_S 2

/*
 * It runs after every job, so it leaves the work to cod-firstboot, which is running already. It never fails, as Slurm
 * would then drain the node for good.
 */
#define SCRIPT_FORMAT                                                                                                  \
	"#!/bin/sh\n"                                                                                                  \
	"# Written by cod-head. It keeps the next job off this node until cod-firstboot has checked its health.\n"     \
	"[ -p " COD_EPILOG_FIFO " ] || exit 0\n"                                                                       \
	"/bin/sleep %lld >/dev/null 2>&1 &\n"                                                                          \
	"trap 'kill -KILL $!; exit 0' EXIT URG PIPE TERM\n"                                                            \
	"# Opened so, the FIFO never blocks, and writing to it fails if cod-firstboot is not running.\n"               \
	"exec 2>/dev/null 3<>" COD_EPILOG_FIFO " 4>" COD_EPILOG_FIFO " 3<&-\n"                                         \
	"echo \"$$ ${SLURM_JOB_GPUS:+gpus}\" >&4 && wait\n"

/*
 * The check is best made after a user's epilog has tidied up. But Slurm 23.11, which Ubuntu 24.04 has, runs only the
 * last one that is named, and that must be the user's. Machines that cod does not start may have it under any head.
 */
bool cod_epilog_goes_first(const struct cod_spec *spec)
{
	cod_each (group, spec->groups)
		if (group->is_external)
			return true;
	return spec->derived.head_is_existing || cod_equal(spec->stock, "ubuntu2404");
}

bool cod_epilog_write(const struct cod_spec *spec, const char *folder, struct cod_error *err)
{
	int64_t patience_s = PATIENCE_S;
	int64_t limit_s;
	if (cod_parse_integer(cod_slurm_setting(spec, "PrologEpilogTimeout") ?: "", 1, PATIENCE_S, &limit_s))
		patience_s = cod_max(limit_s - MARGIN_S, 0);

	cod_autofree char *path = cod_format("%s/" COD_EPILOG, folder);
	cod_autofree char *script = cod_format(SCRIPT_FORMAT, (long long)patience_s);
	return cod_file_put(path, script, 0755, err);
}
