#include "cluster/record.h"

#include "cluster/spec.h"
#include "common/file.h"

#define SPARE_FILE COD_RECORD_FILE ".spare"
#define DAMAGED_FILE COD_RECORD_FILE ".damaged"
#define RECORD_MAX (16 * COD_MIB)
#define SCAVENGED_MAX 1024

/* What says which cluster this is, and what a provider holds of it. Only cod changes these, and then in both files. */
#define IDENTITY                                                                                                       \
	COD_ARGV("token", "tls_key", "ssh_host_key", "spec.name", "spec.provider", "spec.home-size", "spec.region",    \
	         "spec.zone", "spec.azure-subscription-id", "spec.project-id", "spec.oci-compartment",                 \
	         "spec.oci-tenancy")

static bool read_bytes(const char *folder, const char *file, struct cod_bytes *ret, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/%s", folder, file);
	return cod_file_read(path, RECORD_MAX, ret, err);
}

static bool store_bytes(const char *folder, const char *file, const struct cod_bytes *bytes, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/%s", folder, file);
	return cod_file_store(path, bytes->data, bytes->size, 0600, err);
}

/* A missing provider would else become the default one, and the cluster seem to have no machines. */
static bool check_fields(const json_t *record, const char *name, struct cod_error *err)
{
	for (const char *const *field = COD_ARGV("state", "spec.name", "spec.provider"); *field; field++)
		if (!*cod_json_text_at(record, *field))
			return cod_fail(err, COD_ERROR_MALFORMED, "it has no %s", *field);
	if (!cod_equal(cod_json_text_at(record, "spec.name"), name))
		return cod_fail(err, COD_ERROR_MALFORMED, "it has another cluster's name");
	return true;
}

static bool parse(const struct cod_bytes *bytes, const char *name, struct cod_record_file *ret, struct cod_error *err)
{
	json_auto_t *record = NULL;
	if (!cod_json_parse(bytes->data, bytes->size, &record, err) ||
	    !cod_json_check_version(record, COD_RECORD_VERSION, "it", err))
		return false;
	if (!cod_token_parse(cod_json_text(record, "token"), &ret->token, err) || !check_fields(record, name, err))
		return false;
	if (!cod_spec_complete(json_object_get(record, "spec"), err))
		return false;
	ret->record = cod_take(record);
	return true;
}

/* The cluster's id comes from the token, so with one wrong digit a delete would miss all its machines. */
static bool check_token(const struct cod_record_file *file, struct cod_error *err)
{
	cod_cleanup(EVP_PKEY_freep) EVP_PKEY *key = NULL;
	char pin[COD_SHA256_HEX] = "";
	if (cod_key_parse(cod_json_text(file->record, "tls_key"), &key, err))
		cod_token_pin(key, pin);
	return cod_equal(pin, file->token.pin) || cod_fail(err, COD_ERROR_MALFORMED, "its token does not fit its tls_key");
}

/* A cluster.json that is not as cod saved it may have been edited on purpose, and that holds if it can. */
static bool check_edited(const struct cod_record_file *file, const json_t *spare, struct cod_error *err)
{
	for (const char *const *field = IDENTITY; *field; field++) {
		const json_t *saved = cod_json_at(spare, *field);
		if (saved && !json_equal(saved, cod_json_at(file->record, *field)))
			return cod_fail(err, COD_ERROR_MALFORMED, "its %s is not the one in " SPARE_FILE, *field);
	}
	/* A cloud's cluster that has no image is taken to have no machines either. */
	if (json_object_get(spare, "image_id") && !*cod_json_text(file->record, "image_id"))
		return cod_fail(err, COD_ERROR_MALFORMED, "it has no image_id");
	return check_token(file, err);
}

/* The others say nothing about the file's content. */
static bool is_damage(const struct cod_error *err)
{
	return err->kind != COD_ERROR_TOO_NEW && err->kind != COD_ERROR_PERMISSION && err->system_errno != EMFILE && err->system_errno != ENOMEM;
}

static bool load(const char *folder, const char *name, struct cod_record_file *ret, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes bytes = { 0 }, spare_bytes = { 0 };
	struct cod_error spare_err = { 0 };
	bool has_spare = read_bytes(folder, SPARE_FILE, &spare_bytes, &spare_err);
	bool parsed = read_bytes(folder, COD_RECORD_FILE, &bytes, err) && parse(&bytes, name, ret, err);
	if (parsed && has_spare && bytes.size == spare_bytes.size &&
	    memcmp(bytes.data, spare_bytes.data, bytes.size) == 0)
		return true;
	if (!parsed && !is_damage(err))
		return false;
	if (!parsed && !bytes.data && err->kind == COD_ERROR_NOT_FOUND)
		cod_fail(err, COD_ERROR_NOT_FOUND, "it is missing");

	struct cod_record_file spare = { .is_from_spare = true };
	has_spare = has_spare && parse(&spare_bytes, name, &spare, &spare_err);
	json_auto_t *spare_record = spare.record;
	if (parsed && check_edited(ret, spare_record, err)) {
		ret->spare_is_stale = true;
		return true;
	}
	json_decref(cod_take(ret->record));
	if (spare_err.kind == COD_ERROR_TOO_NEW)
		*err = spare_err;
	if (!has_spare)
		return false;
	*ret = spare;
	json_incref(ret->record);
	return true;
}

bool cod_record_load(const char *folder, const char *name, struct cod_record_file *ret, struct cod_error *err)
{
	*ret = (struct cod_record_file){ 0 };
	bool loaded = load(folder, name, ret, err);
	if (loaded && !ret->is_from_spare)
		return true;
	if (!is_damage(err))
		return cod_fail_within(err, "%s/" COD_RECORD_FILE, folder);
	cod_fail(err, COD_ERROR_MALFORMED, "the record %s/" COD_RECORD_FILE " is damaged (%s)", folder, err->message);
	return loaded;
}

/* The spare goes first, so that it is never the older of the two. */
bool cod_record_store(const char *folder, const json_t *record, struct cod_error *err)
{
	cod_autofree char *spare = cod_format("%s/" SPARE_FILE, folder);
	cod_autofree char *path = cod_format("%s/" COD_RECORD_FILE, folder);
	return cod_json_store(spare, record, 0600, err) && cod_json_store(path, record, 0600, err);
}

bool cod_record_restore(const char *folder, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/" COD_RECORD_FILE, folder);
	cod_autofree char *aside = cod_format("%s/" DAMAGED_FILE, folder);
	cod_cleanup(cod_bytes_free) struct cod_bytes spare = { 0 };
	if (!read_bytes(folder, SPARE_FILE, &spare, err))
		return false;
	if (rename(path, aside) < 0 && errno != ENOENT)
		return cod_fail_errno(err, "cannot move %s aside: %m", path);
	return store_bytes(folder, COD_RECORD_FILE, &spare, err);
}

bool cod_record_renew_spare(const char *folder, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes bytes = { 0 };
	return read_bytes(folder, COD_RECORD_FILE, &bytes, err) && store_bytes(folder, SPARE_FILE, &bytes, err);
}

/* A hook's text cannot pass for a member, as its quotes are escaped. */
static char *find_member(const struct cod_bytes *bytes, const char *key)
{
	cod_autofree char *start = cod_format("\"%s\":", key);
	const char *found = memmem(bytes->data, bytes->size, start, strlen(start));
	if (!found)
		return NULL;
	json_auto_t *value = json_loads(found + strlen(start), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
	if (!json_is_string(value) || json_string_length(value) > SCAVENGED_MAX)
		return NULL;
	return cod_copy(json_string_value(value));
}

char *cod_record_scavenge(const char *folder, const char *key)
{
	for (const char *const *file = COD_ARGV(SPARE_FILE, COD_RECORD_FILE); *file; file++) {
		cod_cleanup(cod_bytes_free) struct cod_bytes bytes = { 0 };
		char *text =
			read_bytes(folder, *file, &bytes, &(struct cod_error){ 0 }) ? find_member(&bytes, key) : NULL;
		if (text)
			return text;
	}
	return NULL;
}
