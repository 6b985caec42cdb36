/* Oracle Cloud's instance metadata service, version 2. */
#include "discovery/metadata_service.h"

/* It is always read whole, since a 404 for one key could as well be a transient fault. */
#define INSTANCE "/opc/v2/instance/"

static bool describe(struct cod_metadata *metadata, struct cod_facts *facts, struct cod_error *err)
{
	json_auto_t *instance = NULL;
	if (!cod_metadata_read_json(metadata, INSTANCE, &instance, err))
		return false;

	const json_t *custom = json_object_get(instance, "metadata");
	facts->instance = cod_copy(cod_json_text(instance, "id"));
	cod_facts_add_keys(facts, cod_json_text(custom, "ssh_authorized_keys"));
	return cod_facts_decode_user_data(facts, cod_json_text(custom, "user_data"), err);
}

static bool read_tag(struct cod_metadata *metadata, const char *name, char **ret_value, struct cod_error *err)
{
	json_auto_t *instance = NULL;
	if (!cod_metadata_read_json(metadata, INSTANCE, &instance, err))
		return false;

	for (const char *const *place = COD_ARGV("metadata", "freeformTags"); *place && !*ret_value; place++) {
		const char *value = cod_json_text(json_object_get(instance, *place), name);
		*ret_value = *value ? cod_copy(value) : NULL;
	}
	return true;
}

static const struct cod_open_item open_items[] = {
	{ "/opc/v2/identity/(cert|intermediate|key)\\.pem", NULL },
	{ INSTANCE "(availabilityDomain|canonicalRegionName|compartmentId|id|region|tenantId)", NULL },
	{ INSTANCE "regionInfo(/(realmDomainComponent|realmKey|regionIdentifier|regionKey)?)?", NULL },
	{ 0 },
};

const struct cod_metadata_service cod_metadata_oci = {
	.name = "oci",
	.signs = COD_DMI_SIGNS({ "chassis_asset_tag", "OracleCloud\\.com" }),
	.header = "Authorization: Bearer Oracle",
	.retries_not_found = true,
	.tag_place = "in the instance's metadata or free-form tags",
	.guarded = { COD_METADATA_ADDRESS, "fd00:c1::a9fe:a9fe", "80" },
	.open_to_jobs = { open_items, "authorization" },
	.own_disks = COD_ARGV("/dev/nvme*n1"), /* block volumes are SCSI */
	.describe = describe,
	.read_tag = read_tag,
};
