/*
 * The spec is what a user asks of a cluster: a JSON object keyed by option name, with its node groups in the array
 * "groups". One row of the option table gives an option's flag, its key, its default and its help.
 */
#pragma once

#include "common/cli.h"

#define COD_DEFAULT_GROUP "compute"
#define COD_NODES_MAX 65536

enum cod_option_type {
	COD_OPTION_TEXT,
	COD_OPTION_COUNT,
	COD_OPTION_DURATION,  /* kept as seconds */
	COD_OPTION_USER_DATA, /* files, read at once and kept as an array of parts */
};

struct cod_option {
	struct cod_flag flag;
	enum cod_option_type type;
	bool of_group;       /* as a flag, it sets the default group */
	const char *pattern; /* what a text must match */
	const char *rule;    /* the pattern in words */
	int64_t min, max;
};

/* The table as flags, for a verb's more_flags. */
const struct cod_flag *cod_spec_flag(size_t index);
bool cod_option_parse(const struct cod_option *option, const char *text, json_t **ret, struct cod_error *err);

/* A whole spec: the flags that were given, over the defaults. */
bool cod_spec_from_flags(const json_t *flags, json_t **ret_spec, struct cod_error *err);
/* Checks a spec that came from elsewhere, and fills in the defaults of options that it lacks. */
bool cod_spec_complete(json_t *spec, struct cod_error *err);

json_t *cod_spec_groups(const json_t *spec);
/* The group @name, or the default one for NULL. NULL if there is none. */
json_t *cod_spec_group(const json_t *spec, const char *name);
bool cod_spec_need_group(const json_t *spec, const char *name, json_t **ret_group, struct cod_error *err);

/* The rule for the names of clusters, groups and images. @what says which this is. */
bool cod_name_check(const char *what, const char *name, struct cod_error *err);
/* Reads 90, 90s, 5m, 2h or 1d. */
bool cod_duration_parse(const char *text, int64_t *ret_seconds);
