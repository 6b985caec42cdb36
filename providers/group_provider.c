/* The providers as the head has them. No row here may lead to a struct cod_provider, or cod-head would link it all. */
#include "providers/group_provider.h"

#include "providers/aws/group_driver.h"
#include "providers/azure/group_driver.h"
#include "providers/cloud/groups.h"
#include "providers/gcp/group_driver.h"
#include "providers/local/groups.h"
#include "providers/oci/group_driver.h"

static const struct cod_group_provider *const providers[] = {
	&cod_local_groups,
	&cod_qemu_groups,
	COD_CLOUD_GROUPS("aws", &cod_aws_group_driver, cod_cloud_grow_from_head),
	COD_CLOUD_GROUPS("azure", &cod_azure_group_driver, cod_cloud_grow_from_head),
	COD_CLOUD_GROUPS("gcp", &cod_gcp_group_driver, cod_cloud_grow_from_head),
	COD_CLOUD_GROUPS("oci", &cod_oci_group_driver, cod_cloud_grow_from_head),
};

bool cod_group_provider_find(const char *name, const struct cod_group_provider **ret, struct cod_error *err)
{
	for (size_t i = 0; i < COD_COUNT(providers); i++) {
		if (cod_equal(providers[i]->name, name)) {
			*ret = providers[i];
			return true;
		}
	}
	return cod_fail(err, COD_ERROR_INVALID, "there is no provider '%.80s'", name ?: "");
}

int64_t cod_provider_poll_ms(const struct cod_group_provider *provider)
{
	if (!provider->driver)
		return 0;

	int64_t chosen;
	if (cod_parse_integer(getenv("COD_POLL_MS") ?: "", 4, INT32_MAX, &chosen))
		return chosen;
	return provider->driver->poll_ms;
}

int64_t cod_provider_boot_timeout_ms(const struct cod_spec *spec)
{
	if (spec->boot_timeout_s)
		return spec->boot_timeout_s * COD_SECOND;

	const struct cod_group_provider *provider = providers[0];
	cod_group_provider_find(spec->provider, &provider, &(struct cod_error){ 0 });
	return provider->boot_timeout_ms + cod_spec_boot_allowance_s(spec) * COD_SECOND;
}

bool cod_provider_is_cloud(const struct cod_spec *spec)
{
	const struct cod_group_provider *provider;
	return cod_group_provider_find(spec->provider, &provider, &(struct cod_error){ 0 }) && provider->driver;
}
