#include "providers/gcp/disks.h"

#include "providers/cloud/homes.h"

#define DISK_MIN_GB 10
#define ONLY_HYPERDISK "[a-z][4-9][a-z]?-.*|a3-ultra.*|.*-metal"
#define NO_HYPERDISK "([acegnt][12]d?|custom)-.*"

#define DEVICE_NAME "cod-home"
#define BY_ID "/dev/disk/by-id/"
/* Over NVMe only Google's own udev rules learn the name. Without them, it is the namespace after the boot disk's. */
#define DEVICES                                                                                                        \
	BY_ID "google-" DEVICE_NAME, BY_ID "scsi-0Google_PersistentDisk_" DEVICE_NAME,                                 \
		BY_ID "nvme-nvme_card-pd_nvme_card-pd_2"

const char *cod_gcp_medium_for(const char *type)
{
	return cod_matches(type, ONLY_HYPERDISK) ? "hyperdisk-balanced" : "pd-balanced";
}

json_t *cod_gcp_disk_size(int64_t size_gb)
{
	return json_sprintf("%lld", (long long)cod_max(size_gb, DISK_MIN_GB));
}

json_t *cod_gcp_home_attachment(const struct cod_account *account)
{
	const char *path = cod_json_text_at(account->facts, "home.id");
	return *path ? json_pack("{s:s, s:s, s:b}", "source", path, "deviceName", DEVICE_NAME, "autoDelete", false)
	             : NULL;
}

static const char *last_part(const char *link)
{
	return strrchr(link, '/') ? strrchr(link, '/') + 1 : link;
}

static json_t *home_of(const json_t *disk)
{
	const json_t *labels = json_object_get(disk, "labels");
	const char *zone = last_part(cod_json_text(disk, "zone"));
	size_t region_length = (size_t)((strrchr(zone, '-') ?: zone) - zone);
	int64_t size = 0;
	cod_parse_integer(cod_json_text(disk, "sizeGb"), 0, INT32_MAX, &size);
	return json_pack("{s:s, s:s, s:s, s:I, s:s, s:s%, s:[s, s, s], s:s, s:s}", "id",
	                 cod_gcp_path_in(cod_json_text(disk, "selfLink")), "name", cod_json_text(labels, COD_TAG_HOME),
	                 "owner", cod_json_text(labels, COD_TAG_OWNER), "size_gb", (json_int_t)size, "zone", zone,
	                 "region", zone, region_length, "devices", DEVICES, "medium",
	                 last_part(cod_json_text(disk, "type")), "fingerprint",
	                 cod_json_text(disk, "labelFingerprint"));
}

bool cod_gcp_list_homes(struct cod_account *account, json_t *homes, struct cod_error *err)
{
	json_auto_t *disks = json_array();
	if (!cod_gcp_list_named(account, &cod_gcp_disks, "cod-.*-home", disks, err))
		return false;
	cod_json_each (disk, disks)
		if (*cod_json_text(json_object_get(disk, "labels"), COD_TAG_OWNER))
			json_array_append_new(homes, home_of(disk));
	return true;
}

bool cod_gcp_create_home(struct cod_account *account, json_t **ret_home, struct cod_error *err)
{
	cod_autofree char *name = cod_account_resource_name(account, "home");
	cod_autofree char *path = cod_gcp_path(account, &cod_gcp_disks, name);
	json_auto_t *disk = NULL,
		    *body = json_pack("{s:s, s:o, s:o, s:o}", "name", name, "labels", cod_home_tags(account), "sizeGb",
	                              cod_gcp_disk_size(cod_json_integer(account->settings, "home-size")), "type",
	                              json_sprintf("zones/%s/diskTypes/%s", cod_account_setting(account, "zone"),
	                                           cod_gcp_medium_for(cod_account_type(account, NULL))));
	/* The list may not have shown it yet. */
	if (!cod_gcp_get(account, "look for the disk", path, &disk, err))
		return false;
	if (!disk && (!cod_gcp_insert(account, &cod_gcp_disks, body, err) ||
	              !cod_gcp_get(account, "read the disk", path, &disk, err)))
		return false;
	if (!disk)
		return cod_api_fail(account, COD_ERROR_TRANSIENT, "read the disk", "it is not there yet", err);
	*ret_home = home_of(disk);
	return true;
}

static bool check_medium(const struct cod_account *account, const json_t *home, struct cod_error *err)
{
	const char *type = cod_account_type(account, NULL), *medium = cod_json_text(home, "medium");
	bool hyper = cod_after(medium, "hyperdisk");
	return !cod_matches(type, hyper ? NO_HYPERDISK : ONLY_HYPERDISK) ||
	       cod_fail_usage(err,
	                      "the home of %s is a %s disk, which %s cannot attach; give a --head-node-type such as %s",
	                      cod_json_text(home, "name"), medium, type,
	                      hyper ? "c4-standard-4" : account->driver->head_type);
}

/* Another launch may have taken it since this one was planned. From here on, the fingerprint sees to that. */
static bool check_kept(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	const char *owner = cod_json_text(home, "owner");
	cod_autofree char *rule = cod_format("cod-.*-%s-inner", owner);
	json_auto_t *rules = json_array();
	return cod_gcp_list_named(account, &cod_gcp_firewalls, rule, rules, err) &&
	       (json_array_size(rules) == 0 || cod_equal(owner, account->id) ||
	        cod_fail(err, COD_ERROR_BUSY, "cluster %s has taken over that home meanwhile", cod_json_text(home, "name")));
}

bool cod_gcp_claim_home(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	json_auto_t *body = json_pack("{s:o, s:s}", "labels", cod_home_tags(account), "labelFingerprint",
	                              cod_json_text(home, "fingerprint"));
	return check_medium(account, home, err) && check_kept(account, home, err) &&
	       cod_gcp_act(account, "take over the disk", cod_json_text(home, "id"), "setLabels", body, err);
}

bool cod_gcp_delete_home(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	return cod_gcp_delete(account, &cod_gcp_disks, cod_json_text(home, "id"), err);
}
