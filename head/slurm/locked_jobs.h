/* The jobs of locked users. */
#pragma once

#include "cluster/locks_api.h"
#include "common/map.h"

/* The AdminComment of a job that is held because its user is locked ends with this. Users cannot set that field. */
#define COD_LOCKED_JOB_MARK "cod:user-locked"

/* Adds an entry for each user who has a job that is running. */
bool cod_locked_jobs_count_running(struct cod_running_jobs_reply *ret, struct cod_error *err);
/* Adds to @ret the names among @locked who have a job that runs, or that could start. */
bool cod_locked_jobs_list_active_users(const struct cod_map *locked, struct cod_strings *ret, struct cod_error *err);
/*
 * Holds the waiting jobs of those in the set @locked, and requeues and holds their running ones, or cancels those that
 * Slurm cannot requeue. It releases what it has held of anyone else. A job that was held already is left alone.
 */
bool cod_locked_jobs_follow(const struct cod_map *locked, struct cod_error *err);
/* Takes the mark off every job and leaves it held, so that no unlock releases it. */
bool cod_locked_jobs_disown(struct cod_error *err);
