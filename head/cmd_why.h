#pragma once

#include "common/cli.h"

extern const struct cod_verb cod_head_why_verb;
