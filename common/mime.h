/* MIME multipart messages whose parts are text. */
#pragma once

#include "common/file.h"

struct cod_mime_part {
	const char *type, *file_name;
	const char *header; /* a further "Name: value"; may be NULL */
	const char *text;
};

/* The message is ASCII, and the same for the same parts. A file name must need no quoting. */
char *cod_mime_join(const struct cod_mime_part *parts, size_t count);

/*
 * Adds the text of each part of a message to @ret, with line ends as LF and base64 undone.
 * What is not a multipart message is its own only part.
 */
void cod_mime_split(const char *message, struct cod_strings *ret);
