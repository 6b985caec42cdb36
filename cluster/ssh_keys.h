/*
 * The public keys with which the admin and the users log in. Each is kept as a line of authorized_keys: its options,
 * if it has any, its type and the key. Its comment is dropped, as it may be in any encoding and user-data is short.
 */
#pragma once

#include "cluster/origins.h"

struct cod_unchecked_key {
	char *key;                /* without its options */
	struct cod_origin place;  /* in the file of keys; it has no file if the key was given as text */
	struct cod_origin source; /* the setting of a cluster file that names it; it has no file for a flag */
};

/* Keys that have been read but not yet shown to ssh-keygen. One run of it checks thousands. */
struct cod_key_batch {
	struct cod_unchecked_key *items;
	size_t count;
};

void cod_key_batch_free(struct cod_key_batch *batch);
/* Adds the keys of @source, a file's name or the text of a key, to @keys and to @batch. @setting may be NULL. */
bool cod_key_batch_read(struct cod_key_batch *batch, const char *source, const struct cod_origin *setting,
                        struct cod_strings *keys, struct cod_error *err);
/* The same for @text that is never taken for a file's name. */
bool cod_key_batch_parse(struct cod_key_batch *batch, const char *text, struct cod_strings *keys,
                         struct cod_error *err);
/* Adds to @ret each key that ssh-keygen rejects, without its options. */
bool cod_key_batch_list_rejected(const struct cod_key_batch *batch, struct cod_strings *ret, struct cod_error *err);
/* Fails, naming the first, if ssh-keygen rejects any of the keys. */
bool cod_key_batch_check(const struct cod_key_batch *batch, struct cod_error *err);

/* Reads and checks the keys of one @source, and adds them to @keys. */
bool cod_ssh_keys_read(const char *source, struct cod_strings *keys, struct cod_error *err);
/* Whether @source is the text of a key, and not a file's name. */
bool cod_ssh_keys_are_literal(const char *source);
/* Checks that stored keys are fit for authorized_keys. ssh-keygen is not asked again, so that a record always opens. */
bool cod_ssh_keys_check(const struct cod_strings *keys, struct cod_error *err);
/* The type and the key of @line, as a pointer into it. */
const char *cod_ssh_key_without_options(const char *line);
