/* Builds the settings of one line for `sacctmgr load`. */
#pragma once

#include "common/schema.h"

/* A limit, as sacctmgr names it. */
struct cod_limit {
	const char *name;
	bool is_resource; /* it goes into GrpTRES */
	long long lifted; /* the value that stands for none */
};

struct cod_association_settings {
	char *plain, *resources;
};

static inline bool cod_optional_equal(struct cod_optional a, struct cod_optional b)
{
	return a.is_set == b.is_set && a.value == b.value;
}

/* A @number that is not set lifts the limit. */
void cod_association_settings_add(struct cod_association_settings *settings, const struct cod_limit *limit,
                                  struct cod_optional number);
/* Gives ":Key=Value"..., or "" if there are none, and frees @settings. */
char *cod_association_settings_take(struct cod_association_settings *settings);
