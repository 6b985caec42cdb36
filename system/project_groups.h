/* The projects' groups in this machine's /etc/group. */
#pragma once

#include "cluster/project_groups.h"

/* A group has no field for a comment, so those that cod has made have this in place of a password. */
#define COD_PROJECT_MARK "*cod-project"

/* Makes this machine have @groups, with just those members. Any other project's group goes. */
bool cod_setup_project_groups(const struct cod_project_groups *groups, struct cod_error *err);
