/* Jansson, with the defaults and the checks that every stored or exchanged document gets. */
#pragma once

#include "common/error.h"
#include "common/text.h"

#include <jansson.h>
#include <sys/types.h>

/* Declares @item and runs it over @array, which may be NULL. */
#define cod_json_each(item, array)                                                                                     \
	for (size_t item##_index = 0, item##_more = 1; item##_more; item##_more = 0)                                   \
		for (json_t * (item); ((item) = json_array_get(array, item##_index)); item##_index++)

/* A member, or "", 0 or false if it is missing or of another type. */
const char *cod_json_text(const json_t *object, const char *key);
int64_t cod_json_integer(const json_t *object, const char *key);
bool cod_json_flag(const json_t *object, const char *key);

/* Follows @path, such as "properties.addresses.0.ip", through objects and arrays. NULL if it leads nowhere. */
json_t *cod_json_at(const json_t *value, const char *path);
/* The string there, or "". */
const char *cod_json_text_at(const json_t *value, const char *path);

/* Sets a string member. Bytes that are not UTF-8 become '?'; a NULL @text removes the member. */
void cod_json_set_text(json_t *object, const char *key, const char *text);
void cod_json_set_integer(json_t *object, const char *key, int64_t value);

/* The first object in @array whose member @key is @text, or NULL. */
json_t *cod_json_find(const json_t *array, const char *key, const char *text);
bool cod_json_contains(const json_t *array, const char *text);
char *cod_json_join(const json_t *array, const char *separator);

char *cod_json_dump(const json_t *value);
/* Prints a command's result. */
void cod_json_print(const json_t *value);
bool cod_json_parse(const char *data, size_t size, json_t **ret, struct cod_error *err);

/* Refuses a document whose "version" is missing, or is above @known. @what names it in the message. */
bool cod_json_check_version(const json_t *document, int known, const char *what, struct cod_error *err);
/* Reads a versioned document of at most 16 MiB. */
bool cod_json_load(const char *path, int known_version, json_t **ret, struct cod_error *err);
bool cod_json_store(const char *path, const json_t *document, mode_t mode, struct cod_error *err);
