/* EC2's instance metadata service, version 2. */
#include "discovery/metadata_service.h"

#define META_DATA "/latest/meta-data/"

/* The listing has a line INDEX=NAME for each key pair. */
static bool read_keys(struct cod_metadata *metadata, struct cod_facts *facts, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes listing = { 0 };
	if (!cod_metadata_read_optional(metadata, META_DATA "public-keys/", &listing, err))
		return false;

	for (char *rest = listing.data, *line; (line = strsep(&rest, "\n"));) {
		if (!cod_matches(line, "[0-9]+=.*"))
			continue;

		cod_cleanup(cod_bytes_free) struct cod_bytes key = { 0 };
		cod_autofree char *path = cod_format(META_DATA "public-keys/%s/openssh-key", strsep(&line, "="));
		if (!cod_metadata_read_optional(metadata, path, &key, err))
			return false;
		cod_facts_add_keys(facts, key.data ?: "");
	}
	return true;
}

static bool describe(struct cod_metadata *metadata, struct cod_facts *facts, struct cod_error *err)
{
	struct cod_bytes id;
	if (!cod_metadata_read(metadata, META_DATA "instance-id", &id, err))
		return false;
	facts->instance = cod_trim(id.data);

	if (!cod_metadata_read_optional(metadata, "/latest/user-data", &facts->user_data, err))
		return false;

	return read_keys(metadata, facts, err);
}

static bool read_tag(struct cod_metadata *metadata, const char *name, char **ret_value, struct cod_error *err)
{
	cod_autofree char *path = cod_format(META_DATA "tags/instance/%s", name);
	return cod_metadata_read_text(metadata, path, ret_value, err);
}

static bool read_notice(struct cod_metadata *metadata, bool *ret_given, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes action = { 0 };
	if (!cod_metadata_read_optional(metadata, META_DATA "spot/instance-action", &action, err))
		return false;

	*ret_given = action.size > 0;
	return true;
}

static const struct cod_open_item open_items[] = {
	{ META_DATA "iam/security-credentials(-extended)?(/([A-Za-z0-9_+=,@-][A-Za-z0-9_+=,@.-]*)?)?", NULL },
	{ META_DATA "(iam/info|instance-id|instance-type|services/(domain|partition))", NULL },
	{ META_DATA "placement/(region|availability-zone|availability-zone-id)/?", NULL },
	{ "/latest/dynamic/instance-identity/document", NULL },
	{ 0 },
};

const struct cod_metadata_service cod_metadata_aws = {
	.name = "aws",
	/* Xen instances have only the UUID, whose first field may be byte-swapped. */
	.signs = COD_DMI_SIGNS({ "sys_vendor", "Amazon EC2" },
	                       { "product_uuid", "[eE][cC]2.*|[[:xdigit:]]{4}2[[:xdigit:]][eE][cC]-.*" }),
	.token = { "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds: 21600", "X-aws-ec2-metadata-token" },
	.tag_place = "in the instance's tags, and allow tags in its metadata options",
	.guarded = { COD_METADATA_ADDRESS, "fd00:ec2::254", "80" },
	.open_to_jobs = { open_items, "x-aws-ec2-metadata-token(-ttl-seconds)?" },
	.own_disks = COD_ARGV("/dev/disk/by-id/nvme-Amazon_EC2_NVMe_Instance_Storage_*"),
	.describe = describe,
	.read_tag = read_tag,
	.read_notice = read_notice,
};
