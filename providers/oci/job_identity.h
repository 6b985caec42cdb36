/*
 * OCI attaches no role to a machine: a dynamic group picks its members, and can do so by a defined tag. So a node
 * group's identity is such a tag, written NAMESPACE.KEY=VALUE.
 */
#pragma once

#include "cluster/group.h"

/* The "definedTags" of @group's machines, which has one namespace; NULL if @group is NULL or has no identity. */
bool cod_oci_job_tags(const struct cod_group *group, json_t **ret, struct cod_error *err);
