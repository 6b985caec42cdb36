/* The commands that help the launcher to take nodes away in good order. */
#pragma once

#include "common/cli.h"

extern const struct cod_verb cod_head_guard_verb, cod_head_evict_verb;
