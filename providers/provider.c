#include "providers/provider.h"

#include "providers/cloud/driver.h"

const char *cod_provider_discovery(const struct cod_provider *provider, const struct cod_cluster *cluster)
{
	const char *chosen = cod_json_text(cluster->spec, "discovery");
	return cod_equal(chosen, "auto") ? provider->discovery : chosen;
}

int64_t cod_provider_poll_ms(const struct cod_provider *provider)
{
	int64_t chosen;
	if (!provider->driver)
		return 0;
	return cod_parse_integer(getenv("COD_POLL_MS") ?: "", 4, INT32_MAX, &chosen) ? chosen
	                                                                             : provider->driver->poll_ms;
}

const struct cod_stock_image *cod_provider_stock_image(const struct cod_provider *provider, const char *distribution)
{
	static const struct cod_stock_image none;
	const struct cod_stock_image *image = provider->driver ? provider->driver->stock_images : &none;
	while (image->name && !cod_equal(image->distribution, distribution))
		image++;
	return image;
}

size_t cod_provider_user_data_max(const struct cod_provider *provider, const char *distribution)
{
	return cod_provider_stock_image(provider, distribution)->script_max ?: provider->user_data_max;
}

json_t *cod_machines_head(const json_t *machines)
{
	cod_json_each (machine, machines)
		if (!json_object_get(machine, "group"))
			return machine;
	return NULL;
}

bool cod_home_choose(const json_t *kept, const char *wanted, json_t **ret_home, struct cod_error *err)
{
	cod_autofree char *owners = NULL;
	*ret_home = cod_json_find(kept, "owner", wanted);
	cod_json_each (home, kept)
		if (cod_equal(cod_json_text(home, "name"), wanted))
			cod_append_item(&owners, ", ", cod_json_text(home, "owner"));
	if (owners && strchr(owners, ','))
		return cod_fail_usage(err, "several kept homes are named %s; name one by its id: %s", wanted, owners);
	*ret_home = *ret_home ?: cod_json_find(kept, "name", wanted);
	if (!*ret_home)
		cod_error_set(err, COD_ERROR_USAGE,
		              "no home was kept from a cluster named %.80s; 'cod delete --keep-home' keeps one, and "
		              "'cod list' shows them",
		              wanted);
	return *ret_home;
}
