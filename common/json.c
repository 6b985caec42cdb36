#include "common/json.h"

#include "common/file.h"
#include "common/progress.h"
#include "common/text_file.h"

#define DOCUMENT_MAX (16 * COD_MIB)

const char *cod_json_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

int64_t cod_json_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool cod_json_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

json_t *cod_json_at(const json_t *value, const char *path)
{
	for (size_t length; value && *path; path += length + (path[length] == '.')) {
		length = strcspn(path, ".");
		if (json_is_array(value) && *path >= '0' && *path <= '9')
			value = json_array_get(value, strtoul(path, NULL, 10));
		else
			value = json_object_getn(value, path, length);
	}
	return (json_t *)value;
}

const char *cod_json_text_at(const json_t *value, const char *path)
{
	return json_string_value(cod_json_at(value, path)) ?: "";
}

void cod_json_set_text(json_t *object, const char *key, const char *text)
{
	if (!text) {
		json_object_del(object, key);
	} else if (json_object_set_new(object, key, json_string(text)) < 0) {
		cod_autofree char *plain = cod_printable(cod_copy(text));
		json_object_set_new(object, key, json_string(plain));
	}
}

void cod_json_set_integer(json_t *object, const char *key, int64_t value)
{
	json_object_set_new(object, key, json_integer(value));
}

json_t *cod_json_find(const json_t *array, const char *key, const char *text)
{
	cod_json_each (item, array)
		if (cod_equal(json_string_value(json_object_get(item, key)), text))
			return item;
	return NULL;
}

bool cod_json_contains(const json_t *array, const char *text)
{
	cod_json_each (item, array)
		if (cod_equal(json_string_value(item), text))
			return true;
	return false;
}

char *cod_json_join(const json_t *array, const char *separator)
{
	cod_autostrings struct cod_strings items = { 0 };
	cod_json_each (item, array)
		cod_strings_add(&items, json_string_value(item));
	return cod_strings_join(cod_strings_argv(&items), separator);
}

char *cod_json_dump(const json_t *value)
{
	return cod_must(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
}

void cod_json_print(const json_t *value)
{
	cod_progress_clear();
	json_dumpf(value, stdout, JSON_INDENT(2));
	putchar('\n');
}

bool cod_json_parse(const char *data, size_t size, json_t **ret, struct cod_error *err)
{
	/* The data need not end with a NUL, so its start is copied. */
	cod_autofree char *start = cod_must(strndup(data, (size_t)cod_min((int64_t)size, 4)));
	size_t mark = (size_t)(cod_text_skip_bom(start) - start);

	json_error_t why;
	/* A repeated key would silently hide one value behind another. */
	json_t *value = json_loadb(data + mark, size - mark, JSON_REJECT_DUPLICATES, &why);
	if (!value) {
		/* Jansson quotes the input after " near", and that may be a secret. */
		const char *near = strstr(why.text, " near ") ?: why.text + strlen(why.text);
		return cod_fail(err, COD_ERROR_MALFORMED, "not valid JSON at line %d: %.*s", why.line,
		                (int)(near - why.text), why.text);
	}
	*ret = value;
	return true;
}

bool cod_json_check_version(const json_t *document, int known, const char *what, struct cod_error *err)
{
	long long version = cod_json_integer(document, "version");
	if (version < 1)
		return cod_fail(err, COD_ERROR_MALFORMED, "%s has no \"version\" number", what);
	if (version > known)
		return cod_fail(err, COD_ERROR_TOO_NEW,
		                "%s has format version %lld, and cod " COD_VERSION " reads up to %d; upgrade cod", what,
		                version, known);
	return true;
}

bool cod_json_load(const char *path, int known_version, json_t **ret, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes bytes = { 0 };
	json_auto_t *document = NULL;
	if (!cod_file_read(path, DOCUMENT_MAX, &bytes, err))
		return false;
	if (!cod_json_parse(bytes.data, bytes.size, &document, err))
		return cod_fail_within(err, "%s", path);
	if (!cod_json_check_version(document, known_version, path, err))
		return false;
	*ret = cod_take(document);
	return true;
}

bool cod_json_store(const char *path, const json_t *document, mode_t mode, struct cod_error *err)
{
	cod_autofree char *text = cod_must(json_dumps(document, JSON_INDENT(2)));
	cod_append(&text, "\n");
	return cod_file_store(path, text, strlen(text), mode, err);
}
