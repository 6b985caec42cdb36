/* Brings the list of the directory's users up to date. The caller has the lock on changes of settings. */
#pragma once

#include "cluster/protocol.h"
#include "cluster/spec.h"

#define COD_DIRECTORY_ALERT "directory"
/* It is there from a change of the list until Slurm has heard of it. */
#define COD_DIRECTORY_CHANGED_MARK COD_MACHINE_RUN "/directory-changed"

/*
 * Reads the groups, makes the homes of new members, and raises or lifts the alerts. Whatever cannot be read stays as it
 * was. @visitor, who may be NULL, is looked up too, as no group lists those whose primary group it is.
 */
bool cod_directory_refresh(const struct cod_spec *spec, const char *visitor, struct cod_error *err);
/* Fails if @uid would give the directory's user @name the files of another user, whom the cluster once had. */
bool cod_directory_check_uid(const struct cod_spec *spec, const char *name, int64_t uid, struct cod_error *err);
