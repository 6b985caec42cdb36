/* The head's own part in joining a site's directory. head/directory has what only cod-head does. */
#pragma once

#include "cluster/route.h"
#include "cluster/spec.h"

/* Has cod-firstboot, which keeps the daemons, make them follow the files. */
extern const struct cod_route cod_route_follow_directory;

/* Writes the files that any machine has, and has each session of a directory's user begin with a home and an account.
 */
bool cod_head_directory_files(const struct cod_spec *spec, struct cod_error *err);
/* Fails if the directory, as far as sssd can tell now, has the name or the uid of @user, who is new to the cluster. */
bool cod_head_directory_check_newcomer(const struct cod_user *user, struct cod_error *err);
