/* The one reader of INI files: cod's cluster files, and the files of the clouds' own tools. */
#pragma once

#include "common/error.h"
#include "common/pairs.h"

/* A cluster file has headings, keys, quotes and comments. What they mean is the caller's business. */
struct cod_ini_reader {
	/* The file and @line are put before the message of any failure. */
	bool (*on_heading)(void *context, char *heading, int line, struct cod_error *err);
	bool (*on_key)(void *context, const char *key, const char *value, int line, struct cod_error *err);
	void *context;
};

/* Reads a cluster file. It stops at the first failure, which is always one of usage. */
bool cod_ini_read(const char *path, const struct cod_ini_reader *reader, struct cod_error *err);
/* @value as it is written after the =, in quotes if it needs them to read back. */
char *cod_ini_quote(const char *value);

/* A heading or a key in another program's file. */
struct cod_ini_entry {
	char *section;     /* all that is between the brackets; "" before the first heading */
	char *key, *value; /* trimmed, with any quotes left in; both are NULL for the heading itself */
	int line;
	size_t indent;
};

struct cod_ini {
	struct cod_ini_entry *items;
	size_t count;
	int first_bad_line; /* 0 if all could be read. Such lines are skipped, and the caller may refuse the file. */
};

enum cod_ini_comments {
	COD_INI_WHOLE_LINE_COMMENTS, /* only a line that starts with # or ; is one */
	COD_INI_TRAILING_COMMENTS,   /* a ; after a blank starts one too */
};

/* A line ends with LF, CRLF or CR, and a key with = or :. @text may be NULL, which has no entries. */
void cod_ini_parse(const char *text, enum cod_ini_comments comments, struct cod_ini *ret);
/* Sets in @pairs the keys of every section that is named @section. Returns whether there was any. */
bool cod_ini_get_section(const struct cod_ini *ini, const char *section, struct cod_pairs *pairs);
void cod_ini_free(struct cod_ini *ini);
