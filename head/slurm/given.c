#include "head/slurm/given.h"

#include <strings.h>

const char *cod_slurm_given_key(const struct cod_pairs *settings, const char *own)
{
	cod_each (setting, *settings) {
		if (strcasecmp(setting->key, own) == 0)
			return setting->key;

		/* Slurm heeds only one of the keys that begin with each of these. */
		for (const char *const *stem = COD_ARGV("DefMemPer", "PropagateResourceLimits"); *stem; stem++)
			if (cod_after(own, *stem) && strncasecmp(setting->key, *stem, strlen(*stem)) == 0)
				return setting->key;
	}
	return NULL;
}

const char *cod_slurm_given_setting(const struct cod_spec *spec, const char *key)
{
	const char *written = cod_slurm_given_key(&spec->slurm, key);
	return written ? cod_pairs_get(&spec->slurm, written) : NULL;
}

bool cod_slurm_sets_default_memory(const struct cod_spec *spec)
{
	return cod_slurm_given_key(&spec->slurm, "DefMemPerCPU");
}
