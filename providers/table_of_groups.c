/* The providers as the head has them. Those that run on a host bring only their groups, not the code that makes
 * machines. */
#include "providers/provider.h"

#include "cluster/site.h"
#include "providers/aws/aws.h"
#include "providers/azure/azure.h"
#include "providers/gcp/gcp.h"
#include "providers/local/sandbox.h"
#include "providers/oci/oci.h"

static const struct cod_provider *const providers[] = {
	&(const struct cod_provider){
		.name = "local", .groups = &cod_sandbox_groups, .boot_timeout_ms = COD_CONTAINER_BOOT_MS },
	&(const struct cod_provider){
		.name = "qemu", .groups = &cod_sandbox_groups, .boot_timeout_ms = COD_EMULATOR_BOOT_MS },
	&cod_provider_aws,
	&cod_provider_azure,
	&cod_provider_gcp,
	&cod_provider_oci,
};

bool cod_provider_of_groups(const json_t *spec, const struct cod_provider **ret, struct cod_error *err)
{
	for (size_t i = 0; i < COD_COUNT(providers); i++) {
		if (cod_equal(providers[i]->name, cod_json_text(spec, "provider"))) {
			*ret = providers[i];
			return true;
		}
	}
	return cod_fail(err, COD_ERROR_INVALID, "there is no provider '%.80s'", cod_json_text(spec, "provider"));
}

int64_t cod_provider_boot_timeout_ms(const json_t *spec)
{
	const struct cod_provider *provider = providers[0];
	cod_provider_of_groups(spec, &provider, &(struct cod_error){ 0 });
	return cod_json_integer(spec, "boot-timeout") * COD_SECOND
	               ?: provider->boot_timeout_ms + cod_site_boot_allowance_s(spec) * COD_SECOND;
}
