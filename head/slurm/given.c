#include "head/slurm/given.h"

#include <strings.h>

const char *cod_slurm_given_key(const json_t *settings, const char *own)
{
	const char *key;
	json_t *value;
	json_object_foreach ((json_t *)settings, key, value) {
		if (strcasecmp(key, own) == 0)
			return key;
		/* Slurm heeds only one of the keys that begin with each of these. */
		for (const char *const *stem = COD_ARGV("DefMemPer", "PropagateResourceLimits"); *stem; stem++)
			if (cod_after(own, *stem) && strncasecmp(key, *stem, strlen(*stem)) == 0)
				return key;
	}
	return NULL;
}

const char *cod_slurm_given_setting(const json_t *spec, const char *key)
{
	const json_t *settings = json_object_get(spec, "slurm");
	const char *written = cod_slurm_given_key(settings, key);
	return written ? cod_json_text(settings, written) : NULL;
}

bool cod_slurm_sets_default_memory(const json_t *spec)
{
	return cod_slurm_given_key(json_object_get(spec, "slurm"), "DefMemPerCPU");
}
