#pragma once

#include "head/chores/chore.h"

extern const struct cod_chore cod_replacements_chore;
