#include "providers/oci/images.h"

#include "cluster/spec.h"
#include "common/progress.h"
#include "providers/oci/resources.h"

#include <time.h>

#define OBJECT "disk.qcow2"
#define SCHEMAS "computeImageCapabilitySchemas"
#define PART_SIZE (32 * COD_MIB)
#define IMPORT_TIMEOUT_MS (2 * COD_HOUR)

struct bucket {
	char *all;  /* the path of the namespace's buckets */
	char *name; /* from the image's digest, so that a later attempt finds it */
	char *path;
};

static void bucket_free(struct bucket *bucket)
{
	free(bucket->all);
	free(bucket->name);
	free(bucket->path);
}

static bool storage(struct cod_account *account, struct cod_oci_call call, json_t **ret, struct cod_error *err)
{
	call.service = COD_OCI_STORAGE;
	return cod_oci_json(account, &call, ret, err);
}

static bool locate_bucket(struct cod_account *account, const char *digest, struct bucket *ret, struct cod_error *err)
{
	json_auto_t *answer = NULL;
	if (!storage(account, (struct cod_oci_call){ "find Object Storage", .collection = "n" }, &answer, err))
		return false;
	cod_autofree char *space = cod_url_escape(json_string_value(answer) ?: ""), *escaped = cod_url_escape(digest);
	ret->all = cod_format("n/%s/b", space);
	ret->name = cod_format("cod-image-%s", escaped);
	ret->path = cod_format("%s/%s", ret->all, ret->name);
	return true;
}

static bool discard(struct cod_account *account, const struct bucket *bucket, const char *rest, struct cod_error *err)
{
	struct cod_oci_call call = { "remove the image's bucket", "DELETE", .collection = bucket->path, .rest = rest,
		                     .may_be_gone = true };
	return storage(account, call, NULL, err) || err->kind == COD_ERROR_NOT_FOUND;
}

/* Discards each item of the list at @list, by the path that is @prefix and then the item's @key. */
static bool discard_all(struct cod_account *account, const struct bucket *bucket, const char *list, const char *prefix,
                        const char *key, struct cod_error *err)
{
	json_auto_t *items = NULL;
	struct cod_oci_call call = { "empty the image's bucket", .service = COD_OCI_STORAGE, .collection = bucket->path,
		                     .rest = list, .may_be_gone = true };
	if (!cod_oci_pages(account, &call, &items, err))
		return err->kind == COD_ERROR_NOT_FOUND;
	cod_json_each (item, items) {
		cod_autofree char *id = cod_url_escape(cod_json_text(item, key)),
				  *rest = cod_format("%s%s", prefix, id);
		if (!discard(account, bucket, rest, err))
			return false;
	}
	return true;
}

static bool remove_bucket(struct cod_account *account, const struct bucket *bucket, struct cod_error *err)
{
	return discard_all(account, bucket, "/u", "/u/" OBJECT "?uploadId=", "uploadId", err) &&
	       discard_all(account, bucket, "/p", "/p/", "id", err) && discard(account, bucket, "/o/" OBJECT, err) &&
	       discard(account, bucket, NULL, err);
}

struct upload {
	const struct bucket *bucket;
	const char *rest;
	json_t *parts;
};

static bool send_part(struct cod_account *account, const struct cod_chunk *chunk, void *context, struct cod_error *err)
{
	struct upload *upload = context;
	int number = (int)json_array_size(upload->parts) + 1;
	cod_autofree char *rest = cod_format("%s&uploadPartNum=%d", upload->rest, number);
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	struct cod_oci_call call = { "upload the image",   "PUT",        COD_OCI_STORAGE,
		                     upload->bucket->path, .rest = rest, .chunk = chunk };
	if (!cod_oci_send(account, &call, &reply, err))
		return false;
	json_array_append_new(upload->parts,
	                      json_pack("{s:i, s:s}", "partNum", number, "etag", cod_json_text(reply.headers, "etag")));
	return true;
}

/* Takes over @body. */
static bool post(struct cod_account *account, const char *path, const char *rest, json_t *body, json_t **ret,
                 struct cod_error *err)
{
	json_auto_t *owned = body;
	return storage(
		account,
		(struct cod_oci_call){ "upload the image", "POST", .collection = path, .rest = rest, .json = owned },
		ret, err);
}

static bool upload_file(struct cod_account *account, const struct bucket *bucket, const char *path, const json_t *tags,
                        struct cod_error *err)
{
	json_auto_t *started = NULL, *parts = json_array();
	if (!post(account, bucket->all, NULL,
	          json_pack("{s:s, s:s, s:O}", "name", bucket->name, "compartmentId",
	                    cod_account_setting(account, "oci-compartment"), "freeformTags", tags),
	          NULL, err) &&
	    err->kind != COD_ERROR_EXISTS)
		return false;
	if (!post(account, bucket->path, "/u", json_pack("{s:s}", "object", OBJECT), &started, err))
		return false;
	cod_autofree char *id = cod_url_escape(cod_json_text(started, "uploadId"));
	cod_autofree char *rest = cod_format("/u/" OBJECT "?uploadId=%s", id);
	if (!cod_api_upload(account, path, PART_SIZE, false, send_part, &(struct upload){ bucket, rest, parts }, err))
		return false;
	/* The repeat of a commit whose reply was lost finds no upload; if it truly failed, the import says so. */
	json_auto_t *body = json_pack("{s:O}", "partsToCommit", parts);
	struct cod_oci_call commit = { "finish the upload", "POST",       .collection = bucket->path,
		                       .rest = rest,        .json = body, .may_be_gone = true };
	return storage(account, commit, NULL, err) || err->kind == COD_ERROR_NOT_FOUND;
}

/* Through a pre-authenticated request, which is the only way for federated users and instances. */
static bool start_import(struct cod_account *account, const struct bucket *bucket, const json_t *tags, char **ret_id,
                         struct cod_error *err)
{
	char expiry[32];
	struct tm end;
	strftime(expiry, sizeof(expiry), "%FT%TZ",
	         gmtime_r(&(time_t){ time(NULL) + IMPORT_TIMEOUT_MS / COD_SECOND }, &end));
	json_auto_t *access = NULL, *image = NULL;
	cod_autofree char *url = NULL;
	if (!cod_oci_base_url(account, COD_OCI_STORAGE, &url, err) ||
	    !post(account, bucket->path, "/p",
	          json_pack("{s:s, s:s, s:s, s:s}", "name", "import", "objectName", OBJECT, "accessType", "ObjectRead",
	                    "timeExpires", expiry),
	          &access, err))
		return false;
	json_auto_t *body = json_pack("{s:s, s:s+, s:O, s:s, s:{s:s, s:s+, s:s}}", "compartmentId",
	                              cod_account_setting(account, "oci-compartment"), "displayName", "cod-",
	                              cod_json_text(tags, COD_TAG_IMAGE), "freeformTags", tags, "launchMode",
	                              "PARAVIRTUALIZED", "imageSourceDetails", "sourceType", "objectStorageUri",
	                              "sourceUri", url, cod_json_text(access, "accessUri"), "sourceImageType", "QCOW2");
	struct cod_oci_call call = { "import the image", "POST", .collection = "images", .json = body,
		                     .has_token = true };
	if (!cod_oci_json(account, &call, &image, err))
		return false;
	*ret_id = cod_copy(cod_json_text(image, "id"));
	return true;
}

static bool list_in_state(struct cod_account *account, const char *state, json_t *images, struct cod_error *err)
{
	json_auto_t *all = NULL;
	cod_autofree char *filter = cod_format("&lifecycleState=%s", state);
	if (!cod_oci_list(account, "images", filter, &all, err))
		return false;
	cod_json_each (image, all) {
		const json_t *tags = json_object_get(image, "freeformTags");
		if (*cod_json_text(tags, COD_TAG_DIGEST))
			json_array_append_new(images, json_pack("{s:s, s:s, s:s}", "id", cod_json_text(image, "id"),
			                                        "name", cod_json_text(tags, COD_TAG_IMAGE), "digest",
			                                        cod_json_text(tags, COD_TAG_DIGEST)));
	}
	return true;
}

bool cod_oci_list_images(struct cod_account *account, json_t *images, struct cod_error *err)
{
	return list_in_state(account, "AVAILABLE", images, err);
}

/* An image whose import fails may just vanish. */
static bool check_import(struct cod_account *account, void *id, bool *ret_done, struct cod_error *err)
{
	json_auto_t *image = NULL, *listed = json_array();
	struct cod_oci_call call = { "import the image", .collection = "images", .id = id, .awaits_sight = true,
		                     .may_be_gone = true };
	if (!cod_oci_json(account, &call, &image, err) && err->kind != COD_ERROR_NOT_FOUND)
		return false;
	if (!image || cod_oci_in_state(image, "DELETED"))
		return cod_oci_explain(account, id, call.what, err);
	if (cod_oci_in_state(image, "AVAILABLE") && !cod_oci_list_images(account, listed, err))
		return false;
	*ret_done = cod_json_find(listed, "id", id);
	return true;
}

static bool delete_by_id(struct cod_account *account, const char *id, struct cod_error *err)
{
	return cod_oci_json(account,
	                    &(struct cod_oci_call){ "delete the image", "DELETE", .collection = "images", .id = id },
	                    NULL, err);
}

bool cod_oci_publish(struct cod_account *account, const char *path, const json_t *tags, char **ret_id,
                     struct cod_error *err)
{
	const char *digest = cod_json_text(tags, COD_TAG_DIGEST);
	cod_cleanup(bucket_free) struct bucket bucket = { 0 };
	json_auto_t *importing = json_array();
	if (!locate_bucket(account, digest, &bucket, err) || !list_in_state(account, "IMPORTING", importing, err))
		return false;
	const json_t *interrupted = cod_json_find(importing, "digest", digest);
	cod_autofree char *id = interrupted ? cod_copy(cod_json_text(interrupted, "id")) : NULL;
	bool done = (id || (upload_file(account, &bucket, path, tags, err) &&
	                    start_import(account, &bucket, tags, &id, err))) &&
	            cod_api_await(account, "OCI to import the image", IMPORT_TIMEOUT_MS, check_import, id, err);

	struct cod_error failure;
	if (!done)
		cod_interrupt_forget();
	if (!done && id)
		delete_by_id(account, id, &failure);
	if (!remove_bucket(account, &bucket, &failure))
		cod_note("The bucket %s may stay, and be billed; remove it in OCI's console. %s", bucket.name,
		         failure.message);
	if (done)
		*ret_id = cod_take(id);
	return done;
}

bool cod_oci_delete_image(struct cod_account *account, const json_t *image, struct cod_error *err)
{
	/* The bucket is still there if cod was killed during the import. */
	cod_cleanup(bucket_free) struct bucket bucket = { 0 };
	return locate_bucket(account, cod_json_text(image, "digest"), &bucket, err) &&
	       remove_bucket(account, &bucket, err) && delete_by_id(account, cod_json_text(image, "id"), err);
}

/* cod changes no image but its own. */
static bool is_own_image(struct cod_account *account, bool *ret, struct cod_error *err)
{
	json_auto_t *image = NULL;
	struct cod_oci_call call = { "read the image", .collection = "images",
		                     .id = cod_account_fact(account, "image_id"), .may_be_gone = true };
	/* A cluster that exists needs no image to start its head, and a launch will say if it is missing. */
	if (!cod_oci_json(account, &call, &image, err) && err->kind != COD_ERROR_NOT_FOUND)
		return false;
	*ret = cod_json_at(image, "freeformTags." COD_TAG_DIGEST);
	return true;
}

bool cod_oci_allow_device_paths(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	(void)group;
	bool is_own;
	if (!is_own_image(account, &is_own, err))
		return false;
	if (!is_own)
		return true;
	const char *id = cod_account_fact(account, "image_id");
	cod_autofree char *escaped = cod_url_escape(id), *filter = cod_format("&imageId=%s", escaped);
	json_auto_t *schemas = NULL, *globals = NULL;
	if (!cod_oci_list(account, SCHEMAS, filter, &schemas, err))
		return false;
	if (json_array_size(schemas) > 0)
		return true;
	struct cod_oci_call call = { "enable consistent device paths for the image",
		                     .collection = "computeGlobalImageCapabilitySchemas" };
	if (!cod_oci_pages(account, &call, &globals, err))
		return false;
	json_auto_t *body = json_pack("{s:s, s:s, s:s, s:{s:{s:s, s:s, s:b}}}", "compartmentId",
	                              cod_account_setting(account, "oci-compartment"), "imageId", id,
	                              "computeGlobalImageCapabilitySchemaVersionName",
	                              cod_json_text_at(globals, "0.currentVersionName"), "schemaData",
	                              "Storage.ConsistentVolumeNaming", "descriptorType", "boolean", "source", "IMAGE",
	                              "defaultValue", true);
	call = (struct cod_oci_call){ call.what,         "POST", .collection = SCHEMAS, .json = body, .has_token = true,
		                      .fails_busy = true };
	/* An image has only one, which another launch may just have made. */
	return cod_oci_json(account, &call, NULL, err) || err->kind == COD_ERROR_BUSY || err->kind == COD_ERROR_EXISTS;
}

bool cod_oci_allow_shapes(struct cod_account *account, const json_t *group, struct cod_error *err)
{
	json_auto_t *allowed = NULL, *body = json_object();
	json_auto_t *types = json_pack("[s]", cod_account_type(account, group));
	bool is_own;
	if (!is_own_image(account, &is_own, err))
		return false;
	if (!is_own)
		return true;
	struct cod_oci_call call = { "allow a shape for the image", .collection = "images",
		                     .id = cod_account_fact(account, "image_id"), .rest = "/shapes" };
	if (!cod_oci_pages(account, &call, &allowed, err))
		return false;
	cod_json_each (each, cod_spec_groups(account->settings)) {
		json_auto_t *choices = cod_account_types(account, each);
		json_array_extend(types, choices);
	}
	cod_json_each (type, types) {
		cod_autofree char *shape = cod_copy(json_string_value(type));
		shape[strcspn(shape, ":")] = 0;
		if (cod_json_find(allowed, "shape", shape))
			continue;
		cod_autofree char *rest = cod_format("/shapes/%s", shape);
		struct cod_oci_call put = { call.what,     "PUT",        .collection = "images",
			                    .id = call.id, .rest = rest, .json = body };
		if (!cod_oci_json(account, &put, NULL, err))
			return false;
		json_array_append_new(allowed, json_pack("{s:s}", "shape", shape));
	}
	return true;
}

/* The shape keeps out those for Arm. One that is in the user's compartment is a copy that someone has made. */
bool cod_oci_find_stock_image(struct cod_account *account, const struct cod_stock_image *image, char **ret_id,
                              struct cod_error *err)
{
	const char *type = cod_account_type(account, NULL);
	cod_autofree char *system = cod_url_escape(image->owner);
	cod_autofree char *filter =
		cod_format("&operatingSystem=%s&operatingSystemVersion=%s&shape=%.*s&sortBy=TIMECREATED&sortOrder=DESC",
	                   system, image->name, (int)strcspn(type, ":"), type);
	json_auto_t *found = NULL;
	if (!cod_oci_list(account, "images", filter, &found, err))
		return false;
	cod_json_each (each, found)
		if (!*ret_id && cod_oci_in_state(each, "AVAILABLE") &&
		    !cod_equal(cod_json_text(each, "compartmentId"), cod_account_setting(account, "oci-compartment")))
			*ret_id = cod_copy(cod_json_text(each, "id"));
	return true;
}
