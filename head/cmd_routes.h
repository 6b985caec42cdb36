/* The commands that give a route words and flags, for people, scripts and Slurm. Each has its route's name. */
#pragma once

#include "common/cli.h"

/* NULL after the last. */
const struct cod_verb *cod_head_route_verb(size_t index);
