/* Text files as people save them. */
#pragma once

#include "common/error.h"

/*
 * Reads a file of at most @limit bytes. The text has LF for CRLF, and no byte order mark. A file that is in UTF-16, or
 * is not text, fails as a mistake of usage whose message names the cause. Other failures keep their system's kind.
 */
bool cod_text_file_read(const char *path, size_t limit, char **ret_text, struct cod_error *err);
bool cod_text_is_utf8(const char *text);
/* A copy of @path, with the user's home folder for a leading ~/. */
char *cod_path_expand_home(const char *path);
