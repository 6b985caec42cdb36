/* A cluster file, the files of defaults and the files that they name, through to slurm.conf. */
#include "cluster/layers.h"
#include "providers/provider.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/spec_checks.h"

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	cod_autopairs struct cod_pairs flags = { 0 };
	cod_pairs_add(&flags, "config", "/lab/cluster.ini");
	cod_autospec struct cod_spec *spec = NULL;
	cod_auto(cod_access, access);
	struct cod_error err = { 0 };
	if (fuzz_explained(cod_spec_from_flags(&flags, cod_provider_options(), &spec, &access, &err), &err))
		fuzz_check_spec(spec);
}
