#pragma once

#include "common/cli.h"

/* Prints the result of a command that has brought the cluster @name into @state. It is always true. */
bool cod_report_state(const struct cod_arguments *arguments, const char *name, const char *state);
