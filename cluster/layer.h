/* One source of a cluster's settings. */
#pragma once

#include "cluster/spec.h"

/* What one file, or the flags, say. Only the settings that have an origin count. */
struct cod_layer {
	struct cod_spec *spec;
	struct cod_group group; /* the settings of a group that are given outside any [group NAME] */
	struct cod_access access;
};

void cod_layer_init(struct cod_layer *ret);
void cod_layer_clear(struct cod_layer *layer);

/* Where a setting is to go. */
struct cod_layer_target {
	void *section; /* a spec, a group, a user or a mount; NULL for the layer's access */
	struct cod_origins *origins;
};

/* For an option that is given outside any group, user or mount. */
struct cod_layer_target cod_layer_target_of(struct cod_layer *layer, const struct cod_option *option);
/* Sets @option from @text, and notes that this came from @line of @file, or from a flag if @file is NULL. */
bool cod_layer_set(struct cod_layer *layer, const struct cod_layer_target *target, const struct cod_option *option,
                   const char *text, const char *file, int line, struct cod_error *err);
/* Notes the same of the last @count items of an option that the caller has set. */
void cod_layer_note_origins(const struct cod_layer_target *target, const struct cod_option *option, size_t count,
                            const char *file, int line);
