/* How the spec that a cluster is to have differs from the one that it has. */
#pragma once

#include "providers/provider.h"

/*
 * Gives @wanted what @current has wherever a file need not say it again: what cannot change, the image, the groups'
 * sizes, the users' uids and what `cod user` did. @origins are those of @wanted.
 */
bool cod_spec_carry_over(const json_t *current, json_t *wanted, const json_t *origins, struct cod_error *err);

/*
 * An object of arrays: "changes" and "obstacles", each a line of text; "leaving", the groups that go; and the names of
 * the groups that are "resized", or whose nodes are "replaced".
 */
json_t *cod_spec_difference(const struct cod_provider *provider, const json_t *current, const json_t *wanted);
