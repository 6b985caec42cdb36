/* Compute Engine's metadata server. */
#include "cluster/protocol.h"
#include "discovery/metadata_service.h"

#define BASE "/computeMetadata/v1/"
#define ACCOUNT BASE "instance/service-accounts/(default|[a-z0-9][a-z0-9._-]*(@|%40)[a-z0-9.-]+)/"

/* A line is USER:KEY. Only the admin's count, and not those that expire, since nothing here would remove them. */
static void add_keys(struct cod_facts *facts, const char *lines)
{
	cod_autofree char *copy = cod_copy(lines);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		const char *key = cod_after(cod_trim(line), COD_ADMIN_USER ":");
		if (key && !strstr(key, "\"expireOn\""))
			cod_facts_add_keys(facts, key);
	}
}

static bool describe(struct cod_metadata *metadata, struct cod_facts *facts, struct cod_error *err)
{
	/* The id is read by itself, since in JSON it is a number too large for Jansson. */
	struct cod_bytes id;
	if (!cod_metadata_read(metadata, BASE "instance/id", &id, err))
		return false;
	facts->instance = cod_trim(id.data);

	json_auto_t *attributes = NULL;
	if (!cod_metadata_read_json(metadata, BASE "instance/attributes/?recursive=true", &attributes, err))
		return false;

	cod_autofree char *project_keys = NULL;
	bool takes_project_keys = strcasecmp(cod_json_text(attributes, "block-project-ssh-keys"), "true") != 0;
	if (takes_project_keys &&
	    !cod_metadata_read_text(metadata, BASE "project/attributes/ssh-keys", &project_keys, err))
		return false;

	add_keys(facts, cod_json_text(attributes, "ssh-keys"));
	add_keys(facts, project_keys ?: "");

	const char *user_data = cod_json_text(attributes, "user-data");
	if (cod_equal(cod_json_text(attributes, "user-data-encoding"), "base64"))
		return cod_facts_decode_user_data(facts, user_data, err);
	cod_bytes_append(&facts->user_data, user_data, strlen(user_data));
	return true;
}

static bool read_tag(struct cod_metadata *metadata, const char *name, char **ret_value, struct cod_error *err)
{
	cod_autofree char *path = cod_format(BASE "instance/attributes/%s", name);
	return cod_metadata_read_text(metadata, path, ret_value, err);
}

static bool read_notice(struct cod_metadata *metadata, bool *ret_given, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes preempted = { 0 };
	if (!cod_metadata_read(metadata, BASE "instance/preempted", &preempted, err))
		return false;

	*ret_given = cod_equal(preempted.data, "TRUE");
	return true;
}

static const struct cod_open_item open_items[] = {
	/* The SDKs ask for these to tell that they are on GCP. With no parameter they give only names. */
	{ "/|" BASE "instance/?|" BASE "instance/service-accounts/", NULL },
	{ ACCOUNT, "recursive" }, /* its address, aliases and scopes */
	{ ACCOUNT "(aliases|email|scopes)", NULL },
	{ ACCOUNT "token", "scopes|enforce_scopes" },
	{ ACCOUNT "identity", "audience|format|licenses" },
	{ BASE "(instance/(id|name|zone)|project/(numeric-)?project-id|universe/universe[-_]domain)", NULL },
	{ 0 },
};

const struct cod_metadata_service cod_metadata_gcp = {
	.name = "gcp",
	.signs = COD_DMI_SIGNS({ "product_name", "Google( Compute Engine)?" }, { "product_serial", "GoogleCloud-.*" }),
	.header = "Metadata-Flavor: Google",
	.tag_place = "in the instance's custom metadata",
	.guarded = { COD_METADATA_ADDRESS, "fd20:ce::254", "80, 443" },
	.open_to_jobs = { open_items, "metadata-flavor" },
	/* A persistent disk's model is nvme_card-pd. */
	.own_disks = COD_ARGV("/dev/disk/by-id/nvme-nvme_card[_0-9]*", "/dev/disk/by-id/scsi-0Google_EphemeralDisk_*"),
	.describe = describe,
	.read_tag = read_tag,
	.read_notice = read_notice,
};
