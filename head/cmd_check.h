#pragma once

#include "common/cli.h"

extern const struct cod_verb cod_head_check_verb, cod_head_forgive_verb;
