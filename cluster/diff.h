/* How the spec that a cluster is to have differs from the one that it has. */
#pragma once

#include "cluster/spec.h"

/* What the provider allows. */
struct cod_diff_rules {
	bool heeds_cloud_options;    /* else those may change freely, as they mean nothing */
	bool head_identity_is_fixed; /* a head acts as the identity that it was made with */
	int64_t least_home_size_gb;  /* what the volume is known to have, as it cannot shrink */
};

struct cod_diff {
	struct cod_strings changes, obstacles; /* a line of text each */
	struct cod_groups leaving;             /* the groups that go */
	struct cod_strings resized, replaced;  /* the names of groups whose size changes, or whose nodes are replaced */
};

COD_DEFINE_CLEAR(cod_diff)

/*
 * Gives @wanted, which has origins, what @current has wherever a file need not say it again: what cannot change, the
 * sticky settings, the hidden secrets, the users' uids and what `cod user` did.
 */
bool cod_spec_carry_over(const struct cod_spec *current, struct cod_spec *wanted, struct cod_error *err);

void cod_spec_diff(const struct cod_spec *current, const struct cod_spec *wanted, const struct cod_diff_rules *rules,
                   struct cod_diff *ret);
/* Whether it takes a new machine to give the settings of @wanted to a head that was made from @earlier. */
bool cod_spec_needs_new_head(const struct cod_spec *earlier, const struct cod_spec *wanted,
                             const struct cod_diff_rules *rules);
