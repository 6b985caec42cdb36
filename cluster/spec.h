/*
 * The spec is what a user asks of a cluster: a JSON object keyed by option name, with its node groups in the array
 * "groups".
 */
#pragma once

#include "cluster/options.h"
#include "cluster/units.h"

#define COD_DEFAULT_GROUP "compute"

/* The table as flags, for a verb's more_flags: all of it, or only the options for access to a cloud. */
const struct cod_flag *cod_spec_flag(size_t index);
const struct cod_flag *cod_access_flag(size_t index);
/* For a verb that may have to reach a cloud. */
#define COD_TAKES_ACCESS_FLAGS                                                                                         \
	.more_flags = cod_access_flag,                                                                                 \
	.more_flags_note =                                                                                             \
		"It also takes --region, --profile, --endpoint and a cloud's credentials; see 'cod-launch --help'"

/* A value as it would be typed. */
char *cod_option_text(const json_t *value);
/* The same for a value of @option, so that it reads back: a time has its unit. */
char *cod_option_format(const struct cod_option *option, const json_t *value);
bool cod_option_parse(const struct cod_option *option, const char *text, json_t **ret, struct cod_error *err);

/* From standard input, unchecked; up to 16 MiB. */
bool cod_spec_read_input(json_t **ret_spec, struct cod_error *err);
/* Checks a spec that came from elsewhere, and fills in the defaults of options that it lacks. */
bool cod_spec_complete(json_t *spec, struct cod_error *err);
/* The same for a user or a mount, by their own table. */
bool cod_options_complete(json_t *section, const struct cod_option *options, struct cod_error *err);
/* Copies the options that say where on a cloud from @settings. */
void cod_spec_keep_location(json_t *spec, const json_t *settings);
/* The spec without what only the launcher needs, as space in user-data is short. */
json_t *cod_spec_for_head(const json_t *spec);
/* A copy of @spec with the mounts, the head's hook and Slurm's settings of @other: what can keep a head from booting.
 */
json_t *cod_spec_with_head_setup(const json_t *spec, const json_t *other);

/* Takes note of the access options among @flags. They hold for the whole command, and go over any record's. */
bool cod_access_from_flags(const json_t *flags, struct cod_error *err);
json_t *cod_access_options(void);

json_t *cod_spec_groups(const json_t *spec);
/* The group @name, or the default one for NULL. NULL if there is none. */
json_t *cod_spec_group(const json_t *spec, const char *name);
bool cod_spec_need_group(const json_t *spec, const char *name, json_t **ret_group, struct cod_error *err);

/* Whether others start and remove @group's machines, so that no provider knows of it. */
bool cod_group_is_external(const json_t *group);
/* A new array of the other groups. */
json_t *cod_spec_own_groups(const json_t *spec);

/* Whether the head resizes @group, or any group of @spec. */
bool cod_group_autoscales(const json_t *group);
bool cod_spec_autoscales(const json_t *spec);
/* Whether the head has rights with the provider: to resize a group, or to stop the cluster. */
bool cod_spec_empowers_head(const json_t *spec);

/* Turns @group's max-cores into max-nodes, for machines of up to @cpus. */
bool cod_group_limit_cores(json_t *group, int64_t cpus, struct cod_error *err);
/* Refuses sizes that contradict each other. Those of a running cluster may, as anyone can add a machine by hand. */
bool cod_group_check_sizes(const json_t *group, struct cod_error *err);

/* The rule for the names of clusters, groups and images. @what says which this is. */
bool cod_name_check(const char *what, const char *name, struct cod_error *err);
/* The rule for a group that is being made. A stored one need only pass cod_name_check(). */
bool cod_new_group_name_check(const char *name, struct cod_error *err);
