#include "providers/oci/volumes.h"

#include "providers/cloud/homes.h"
#include "providers/oci/resources.h"
#include "providers/oci/shapes.h"

#define VOLUMES "volumes"
#define ATTACHMENTS "volumeAttachments"
/* A consistent device path fixes the SCSI unit: the boot volume is 1, and this is 2. */
#define DEVICE "/dev/oracleoci/oraclevdb"
#define DEVICE_WITHOUT_ORACLES_RULES "/dev/disk/by-path/pci-*-scsi-0:0:0:2"

static json_t *describe(const json_t *volume)
{
	/* As a user would give it to --zone: AD-2. */
	const char *domain = cod_json_text(volume, "availabilityDomain"), *end = strstr(domain, "-AD-");
	return json_pack("{s:s, s:s, s:s, s:I, s:s, s:[s, s]}", "id", cod_json_text(volume, "id"), "name",
	                 cod_json_text_at(volume, "freeformTags." COD_TAG_HOME), "owner",
	                 cod_json_text_at(volume, "freeformTags." COD_TAG_OWNER), "size_gb",
	                 (json_int_t)cod_json_integer(volume, "sizeInGBs"), "zone", end ? end + 1 : domain, "devices",
	                 DEVICE, DEVICE_WITHOUT_ORACLES_RULES);
}

bool cod_oci_list_homes(struct cod_account *account, json_t *homes, struct cod_error *err)
{
	json_auto_t *volumes = NULL;
	if (!cod_oci_list(account, VOLUMES, NULL, &volumes, err))
		return false;
	cod_json_each (volume, volumes)
		if (*cod_json_text_at(volume, "freeformTags." COD_TAG_OWNER) &&
		    !cod_oci_in_state(volume, "TERMINATING"))
			json_array_append_new(homes, describe(volume));
	return true;
}

static json_t *labels(const struct cod_account *account)
{
	cod_autofree char *name = cod_account_resource_name(account, "home");
	return json_pack("{s:s, s:o}", "displayName", name, "freeformTags", cod_home_tags(account));
}

static bool check_listed(struct cod_account *account, void *id, bool *ret_done, struct cod_error *err)
{
	json_auto_t *homes = json_array();
	if (!cod_oci_list_homes(account, homes, err))
		return false;
	*ret_done = cod_equal(cod_json_text(cod_json_find(homes, "id", id), "owner"), account->id);
	return true;
}

/* That is how the next command finds it. */
static bool await_listed(struct cod_account *account, const char *id, struct cod_error *err)
{
	return cod_api_await(account, "the volume to be listed", 2 * COD_MINUTE, check_listed, (void *)id, err);
}

bool cod_oci_create_home(struct cod_account *account, json_t **ret_home, struct cod_error *err)
{
	const char *domain;
	if (!cod_oci_domain(account, &domain, err))
		return false;
	json_auto_t *body = labels(account), *volume = NULL;
	cod_json_set_text(body, "compartmentId", cod_account_setting(account, "oci-compartment"));
	cod_json_set_text(body, "availabilityDomain", domain);
	cod_json_set_integer(body, "sizeInGBs",
	                     cod_max(cod_json_integer(account->settings, "home-size"), COD_OCI_SMALLEST_DISK_GB));
	struct cod_oci_call call = { "create the volume for /home", "POST", .collection = VOLUMES, .json = body,
		                     .has_token = true };
	if (!cod_oci_json(account, &call, &volume, err))
		return false;
	const char *id = cod_json_text(volume, "id");
	if (!cod_oci_await_state(account, VOLUMES, id, "AVAILABLE", "the volume for /home", err) ||
	    !await_listed(account, id, err))
		return false;
	*ret_home = describe(volume);
	return true;
}

bool cod_oci_claim_home(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	json_auto_t *body = labels(account);
	struct cod_oci_call call = { "take over the volume for /home", "PUT", .collection = VOLUMES,
		                     .id = cod_json_text(home, "id"), .json = body };
	return cod_oci_json(account, &call, NULL, err) && await_listed(account, call.id, err);
}

bool cod_oci_delete_home(struct cod_account *account, const json_t *home, struct cod_error *err)
{
	struct cod_oci_call call = {
		.what = "delete the volume for /home",
		.method = "DELETE",
		.collection = VOLUMES,
		.id = cod_json_text(home, "id"),
		.fails_busy = true,
	};
	return cod_oci_json(account, &call, NULL, err);
}

/* An earlier head lets go of it by itself; any other machine would not. */
static bool check_holder(struct cod_account *account, const json_t *attachment, struct cod_error *err)
{
	json_auto_t *holder = NULL;
	const char *id = cod_json_text(attachment, "instanceId");
	return cod_oci_get(account, "instances", id, &holder, err) &&
	       (cod_oci_in_state(holder, "TERMINATING") || cod_oci_in_state(holder, "TERMINATED") ||
	        cod_fail(err, COD_ERROR_INVALID, "the volume for /home is attached to %s; detach it there, and try again", id));
}

/* Sets *@ret to the head's attachment, or leaves it alone while the volume or the head is busy. */
static bool find_or_attach(struct cod_account *account, json_t **ret, struct cod_error *err)
{
	const char *head = cod_account_fact(account, "head"), *volume = cod_json_text_at(account->facts, "home.id");
	cod_autofree char *escaped = cod_url_escape(volume), *filter = cod_format("&volumeId=%s", escaped);
	json_auto_t *attachments = NULL;
	if (!cod_oci_list(account, ATTACHMENTS, filter, &attachments, err))
		return false;
	cod_json_each (attachment, attachments) {
		if (!cod_after(cod_json_text(attachment, "lifecycleState"), "ATTACH"))
			continue;
		if (!cod_equal(cod_json_text(attachment, "instanceId"), head))
			return check_holder(account, attachment, err);
		*ret = json_incref(attachment);
		return true;
	}
	json_auto_t *body = json_pack("{s:s, s:s, s:s, s:s}", "type", "paravirtualized", "instanceId", head, "volumeId",
	                              volume, "device", DEVICE);
	struct cod_oci_call call = {
		.what = "attach the volume for /home",
		.method = "POST",
		.collection = ATTACHMENTS,
		.json = body,
		.has_token = true,
		.fails_busy = true,
	};
	if (cod_oci_json(account, &call, ret, err) || err->kind == COD_ERROR_BUSY)
		return true;
	if (err->kind == COD_ERROR_INVALID && strstr(err->message, "device"))
		cod_error_append(err, " Enable consistent volume naming among the image's capabilities.");
	return false;
}

static bool check_attached(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	json_t **known = context;
	json_auto_t *attachment = NULL;
	if (!*known && !find_or_attach(account, known, err))
		return false;
	if (!*known)
		return true;
	if (!cod_oci_get(account, ATTACHMENTS, cod_json_text(*known, "id"), &attachment, err))
		return false;
	*ret_done = cod_oci_in_state(attachment, "ATTACHED");
	return *ret_done || cod_oci_in_state(attachment, "ATTACHING") ||
	       cod_fail(err, COD_ERROR_FAILED, "OCI failed to attach the volume for /home; try again");
}

bool cod_oci_attach_home(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	json_auto_t *attachment = NULL;
	return cod_api_await(account, "the volume for /home to be attached", COD_OCI_WAIT_MS, check_attached,
	                     &attachment, err);
}
