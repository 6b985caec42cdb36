/* Which disk quota each user has, and where quotas cannot be enforced. */
#pragma once

#include "cluster/spec.h"

/* What a cluster keeps its /home on. */
enum cod_home_kind {
	COD_HOME_WITH_QUOTAS,    /* a volume of its own */
	COD_HOME_WITHOUT_QUOTAS, /* such a volume, which the head could not mount with quotas */
	COD_HOME_FOLDER_ONLY,    /* a folder of a file system that is not cod's to set up */
};

/*
 * The user's own, or else the largest that any of their accounts gives, where an account that names none gives the
 * cluster's. 0 for none.
 */
int64_t cod_disk_quota_of_user(const struct cod_spec *spec, const struct cod_user *user);
/* Whether the home volume has the users' files. If not, it would limit only what they have in the projects. */
bool cod_disk_quotas_cover_users(const struct cod_spec *spec);
/* Whether it has the folder of @project. */
bool cod_disk_quotas_cover_project(const struct cod_spec *spec, const struct cod_project *project);
/* A sentence that says which of the spec's quotas are not enforced, and why; NULL if all are, or there are none. */
char *cod_disk_quotas_explain_gap(const struct cod_spec *spec, enum cod_home_kind home);
