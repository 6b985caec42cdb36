/* What is left to do of an update, so that running it again finishes one that was interrupted. */
#pragma once

#include "cluster/group.h"

struct cod_pending_update {
	struct cod_groups leaving;
	struct cod_strings resized, replaced; /* names of groups */
	struct cod_strings outdated;          /* instances that are to be replaced once they have drained */
	bool changes_image;
	bool has_grown; /* the fixed groups have been brought to their sizes since the last removal */
};

extern const struct cod_schema cod_pending_update_schema;
