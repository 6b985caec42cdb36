/* The syntax of a cluster file: headings, keys, quotes and comments. What they mean is the caller's business. */
#pragma once

#include "common/error.h"

struct cod_ini_reader {
	/* The file and @line are put before the message of any failure. */
	bool (*on_heading)(void *context, char *heading, int line, struct cod_error *err);
	bool (*on_key)(void *context, const char *key, const char *value, int line, struct cod_error *err);
	void *context;
};

/* Stops at the first failure, which is always one of usage. */
bool cod_ini_read(const char *path, const struct cod_ini_reader *reader, struct cod_error *err);
/* @value as it is written after the =, in quotes if it needs them to read back. */
char *cod_ini_quote(const char *value);
