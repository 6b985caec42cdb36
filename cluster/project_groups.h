/* The projects as Unix groups, which is all that a machine needs to know of them. */
#pragma once

#include "common/schema.h"

struct cod_project_group {
	char *name;
	int64_t gid;
	struct cod_strings members;
};

struct cod_project_groups {
	struct cod_project_group *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_project_group)

struct cod_spec;

/* Adds a group for each project of @spec that has a gid. */
void cod_project_groups_of(const struct cod_spec *spec, struct cod_project_groups *ret);
void cod_project_groups_clear(struct cod_project_groups *groups);
