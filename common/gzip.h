/* gzip, in memory. */
#pragma once

#include "common/file.h"

bool cod_is_gzip(const struct cod_bytes *bytes);
/* The same input gives the same output: it holds no time or name. */
void cod_gzip(const struct cod_bytes *plain, struct cod_bytes *ret);
/* Fails with COD_ERROR_TOO_LARGE once the result passes @limit bytes, and COD_ERROR_MALFORMED for damaged input. */
bool cod_gunzip(const struct cod_bytes *packed, size_t limit, struct cod_bytes *ret, struct cod_error *err);
