/* The folder of one project: who owns it, its mode, and its access control lists. */
#pragma once

#include "cluster/project_groups.h"

/*
 * Makes the folder of @group, or opens it again if it has been closed. The mode of one that is open is the admin's to
 * change. On a file server, which @is_own is false for, a folder that is there already is left as it is.
 */
bool cod_project_folder_open(const struct cod_project_group *group, bool is_own, struct cod_error *err);
/*
 * A process keeps the groups that it began with. So this shuts the @leavers out by name, and lets in again any member
 * of @group who has been shut out before.
 */
bool cod_project_folder_shut_out(const struct cod_project_group *group, const struct cod_strings *leavers,
                                 struct cod_error *err);
/* Leaves the folder @name, and all that is in it, to root alone. */
bool cod_project_folder_close(const char *name, struct cod_error *err);
