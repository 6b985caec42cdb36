#pragma once

#include "common/cli.h"

extern const struct cod_verb cod_supervisor_run_verb, cod_supervisor_enter_verb, cod_supervisor_dial_verb;
