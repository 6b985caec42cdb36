#include "head/slurm/association_settings.h"

void cod_association_settings_add(struct cod_association_settings *settings, const struct cod_limit *limit,
                                  struct cod_optional number)
{
	cod_autofree char *item = cod_format("%s=%lld", limit->name, number.is_set ? number.value : limit->lifted);
	if (limit->is_resource)
		cod_append_item(&settings->resources, ",", item);
	else
		cod_append(&settings->plain, ":%s", item);
}

char *cod_association_settings_take(struct cod_association_settings *settings)
{
	char *text = cod_take(settings->plain) ?: cod_copy("");
	cod_autofree char *resources = cod_take(settings->resources);
	if (resources)
		cod_append(&text, ":GrpTRES=%s", resources);
	return text;
}
