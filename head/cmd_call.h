#pragma once

#include "common/cli.h"
#include "common/file.h"

extern const struct cod_verb cod_head_call_verb;

/* All of the standard input, which may be a socket. */
bool cod_head_read_input(struct cod_bytes *ret, struct cod_error *err);
