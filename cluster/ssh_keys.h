/*
 * The public keys with which the admin and the users log in. Each is kept as a line of authorized_keys: its options,
 * if it has any, its type and the key. Its comment is dropped, as it may be in any encoding and user-data is short.
 */
#pragma once

#include "common/json.h"

/* Keys that have been read but not yet shown to ssh-keygen. One run of it judges thousands. */
struct cod_key_batch {
	struct cod_strings keys;    /* without their options */
	struct cod_strings origins; /* where each was found, for a message */
};

void cod_key_batch_free(struct cod_key_batch *batch);
/*
 * Reads the keys of @source into a new array, and notes them in @batch. @source is a file's name or the text of a key.
 * @where, which may be NULL, goes before what cod_key_batch_judge() says of them.
 */
bool cod_key_batch_read(struct cod_key_batch *batch, const char *source, const char *where, json_t **ret_keys,
                        struct cod_error *err);
/* Fails, naming the first, if ssh-keygen rejects any of the keys. */
bool cod_key_batch_judge(const struct cod_key_batch *batch, struct cod_error *err);

/* Reads and judges the keys of one @source. */
bool cod_ssh_keys_read(const char *source, json_t **ret_keys, struct cod_error *err);
/* Whether @source is the text of a key, and not a file's name. */
bool cod_ssh_keys_are_literal(const char *source);
/* Checks that stored keys are fit for authorized_keys. They are not judged again, so that a record always opens. */
bool cod_ssh_keys_check(const json_t *keys, struct cod_error *err);
/* The type and the key of @line, as a pointer into it. */
const char *cod_ssh_key_without_options(const char *line);
