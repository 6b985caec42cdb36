/* Text files as people save them. */
#pragma once

#include "common/error.h"
#include "common/file.h"

/*
 * Reads a file of at most @limit bytes. The text has LF for CRLF, and no byte order mark. A file that is in UTF-16, or
 * is not text, fails as a mistake of usage whose message names the cause. Other failures keep their system's kind.
 */
bool cod_text_file_read(const char *path, size_t limit, char **ret_text, struct cod_error *err);
/*
 * The same for another program's file, which need not be there: the text is NULL if the file cannot be read, and ends
 * at the first NUL. Only a file of over 1 MiB is an error, lest it be taken for none.
 */
bool cod_text_file_read_optional(const char *path, char **ret_text, struct cod_error *err);

/* These are for text that did not come through those two. */

/* What follows the byte order mark, if @text starts with one. */
const char *cod_text_skip_bom(const char *text);
/* Turns CRLF into LF, in place. */
char *cod_unix_lines(char *text);
/* Whether bytes that may also be a binary program or payload are text in UTF-16. */
bool cod_bytes_are_utf16(const struct cod_bytes *bytes);
bool cod_text_is_utf8(const char *text);

/* A copy of @path, with the user's home folder for a leading ~/. */
char *cod_path_expand_home(const char *path);
