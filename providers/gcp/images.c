#include "providers/gcp/images.h"

#include "common/clock.h"
#include "common/crypto.h"
#include "common/progress.h"
#include "providers/gcp/compute.h"
#include "providers/gcp/storage.h"

#include <signal.h>

#define IMPORT_TIMEOUT_MS (30 * COD_MINUTE)

static char *id_of(const struct cod_account *account, const char *name)
{
	return cod_format("projects/%s/global/images/%s", cod_account_setting(account, "project-id"), name);
}

bool cod_gcp_list_images(struct cod_account *account, json_t *images, struct cod_error *err)
{
	json_auto_t *all = json_array();
	if (!cod_gcp_collect(account, "list the images", "GET", "global/images?filter=name%20eq%20cod-.%2A", "items",
	                     all, err))
		return false;
	cod_json_each (image, all) {
		const json_t *labels = json_object_get(image, "labels");
		cod_autofree char *id = id_of(account, cod_json_text(image, "name"));
		if (*cod_json_text(labels, COD_TAG_DIGEST) && cod_equal(cod_json_text(image, "status"), "READY"))
			json_array_append_new(images, json_pack("{s:s, s:s, s:s}", "id", id, "name",
			                                        cod_json_text(labels, COD_TAG_IMAGE), "digest",
			                                        cod_json_text(labels, COD_TAG_DIGEST)));
	}
	return true;
}

struct import {
	const char *path;
	bool ready;
};

/* Waits for an import that an earlier attempt began, and removes one that failed. */
static bool check_earlier(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct import *import = context;
	json_auto_t *image = NULL;
	if (!cod_gcp_get(account, "look for the image", import->path, &image, err))
		return false;
	import->ready = cod_equal(cod_json_text(image, "status"), "READY");
	*ret_done = !image || import->ready;
	return !cod_equal(cod_json_text(image, "status"), "FAILED") ||
	       cod_gcp_delete(account, &cod_gcp_images, import->path, err);
}

static bool register_image(struct cod_account *account, const char *name, const char *bucket, const json_t *tags,
                           struct cod_error *err)
{
	json_auto_t *body =
		json_pack("{s:s, s:O, s:s, s:{s:o}, s:[{s:s}, {s:s}, {s:s}]}", "name", name, "labels", tags,
	                  "architecture", "X86_64", "rawDisk", "source",
	                  json_sprintf("https://storage.googleapis.com/%s/" COD_GCP_OBJECT, bucket), "guestOsFeatures",
	                  "type", "UEFI_COMPATIBLE", "type", "VIRTIO_SCSI_MULTIQUEUE", "type", "GVNIC");
	return cod_gcp_insert(account, &cod_gcp_images, body, err);
}

/* Also after an interruption, which is then passed on. */
static void clean_up(struct cod_account *account, const char *bucket)
{
	struct cod_error err;
	int interruption = cod_interrupted();
	cod_interrupt_forget();
	if (!cod_gcp_remove_bucket(account, bucket, &err))
		cod_note("%s Delete it in the console; its contents expire in a day.", err.message);
	if (interruption)
		raise(interruption);
}

bool cod_gcp_publish(struct cod_account *account, const char *path, const json_t *tags, char **ret_id,
                     struct cod_error *err)
{
	/* Buckets' names are shared with every customer, so one that could be guessed could be somebody else's. */
	char random[17];
	cod_random_hex(8, random);
	cod_autofree char *name = cod_format("cod-%s", cod_json_text(tags, COD_TAG_DIGEST));
	cod_autofree char *bucket = cod_format("%s-%s", name, random),
			  *image = cod_gcp_path(account, &cod_gcp_images, name);
	struct import earlier = { .path = image };
	if (!cod_api_await(account, "an earlier import", IMPORT_TIMEOUT_MS, check_earlier, &earlier, err) ||
	    !cod_gcp_remove_buckets(account, name, err))
		return false;
	if (!earlier.ready) {
		bool imported =
			cod_gcp_stage(account, bucket, path, err) && register_image(account, name, bucket, tags, err);
		clean_up(account, bucket);
		if (!imported)
			return false;
	}
	*ret_id = id_of(account, name);
	return true;
}

bool cod_gcp_delete_image(struct cod_account *account, const json_t *image, struct cod_error *err)
{
	return cod_gcp_delete(account, &cod_gcp_images, cod_gcp_path_in(cod_json_text(image, "id")), err) ||
	       err->kind == COD_ERROR_NOT_FOUND;
}

bool cod_gcp_find_stock_image(struct cod_account *account, const struct cod_stock_image *image, char **ret_id,
                              struct cod_error *err)
{
	if (!cod_account_log_in(account, err))
		return false;
	cod_autofree char *url = cod_format("%s/projects/%s/global/images/family/%s",
	                                    cod_json_text(account->session, "compute_url"), image->owner, image->name);
	json_auto_t *newest = NULL;
	if (!cod_api_json(account, &(struct cod_api_request){ .what = "find the stock image", .url = url }, &newest,
	                  err))
		return err->kind == COD_ERROR_NOT_FOUND;
	*ret_id = cod_format("projects/%s/global/images/%s", image->owner, cod_json_text(newest, "name"));
	return true;
}
