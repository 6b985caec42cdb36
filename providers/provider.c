#include "providers/provider.h"

#include "providers/aws/aws.h"
#include "providers/azure/azure.h"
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
