/* The first part of a pass: finding out how things are. */
#pragma once

#include "head/pass.h"

bool cod_look(struct cod_pass_context *context, struct cod_world *world, struct cod_error *err);
/* Marks the Slurm nodes that something names. That takes the whole queue, so it is done only before one is deleted. */
bool cod_look_for_named_nodes(struct cod_world *world, struct cod_error *err);
