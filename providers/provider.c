#include "providers/provider.h"

#include "providers/aws/aws.h"
#include "providers/azure/azure.h"
#include "providers/cloud/dialect.h"
#include "providers/gcp/gcp.h"
#include "providers/local/local.h"
#include "providers/oci/oci.h"
#include "providers/qemu/qemu.h"

const struct cod_provider *const cod_providers[] = {
	&cod_provider_local,
	&cod_provider_qemu,
	&cod_provider_aws,
	&cod_provider_azure,
	&cod_provider_gcp,
	&cod_provider_oci,
	NULL,
};

bool cod_provider_find(const char *name, const struct cod_provider **ret, struct cod_error *err)
{
	cod_autofree char *known = NULL;
	for (const struct cod_provider *const *provider = cod_providers; *provider; provider++) {
		if (cod_equal((*provider)->name, name)) {
			*ret = *provider;
			return true;
		}
		cod_append_item(&known, ", ", (*provider)->name);
	}
	return cod_fail_usage(err, "there is no provider '%.80s'; use one of: %s", name, known);
}

const char *cod_provider_discovery(const struct cod_provider *provider, const struct cod_cluster *cluster)
{
	const char *chosen = cod_json_text(cluster->spec, "discovery");
	return cod_equal(chosen, "auto") ? provider->discovery : chosen;
}

bool cod_provider_find_cloud(const char *name, const struct cod_provider **ret, struct cod_error *err)
{
	if (name && cod_provider_find(name, ret, err) && (*ret)->service)
		return true;
	cod_autofree char *clouds = NULL;
	for (const struct cod_provider *const *provider = cod_providers; *provider; provider++)
		if ((*provider)->service)
			cod_append_item(&clouds, ", ", (*provider)->name);
	return cod_fail_usage(err, "name a cloud with --provider: %s", clouds);
}

int64_t cod_provider_poll_ms(const struct cod_provider *provider)
{
	int64_t chosen;
	if (!provider->dialect)
		return 0;
	return cod_parse_integer(getenv("COD_POLL_MS") ?: "", 4, INT32_MAX, &chosen) ? chosen
	                                                                             : provider->dialect->poll_ms;
}

json_t *cod_machines_head(const json_t *machines)
{
	cod_json_each (machine, machines)
		if (!json_object_get(machine, "group"))
			return machine;
	return NULL;
}
