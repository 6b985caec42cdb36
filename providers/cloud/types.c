#include "providers/cloud/types.h"

static bool is_amount(double figure)
{
	return figure >= 0 && figure <= INT32_MAX;
}

void cod_types_add(json_t *types, const struct cod_machine_type *type)
{
	if (is_amount(type->cpus) && is_amount(type->memory_mib) && is_amount(type->gpus))
		json_array_append_new(types, json_pack("{s:s, s:i, s:i, s:i, s:s*}", "name", type->name, "cpus",
		                                       (int)type->cpus, "memory_mib", (int)type->memory_mib, "gpus",
		                                       (int)type->gpus, "interconnect", type->interconnect));
}
