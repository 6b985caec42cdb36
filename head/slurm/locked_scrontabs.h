/* Slurm cannot hold a scrontab's job, so the table of a locked user is taken out of Slurm, and put back later. */
#pragma once

#include "cluster/protocol.h"
#include "common/error.h"
#include "common/map.h"

/* It has the scrontabs of locked users. It is there for as long as anything is left to give back. */
#define COD_LOCKS_FOLDER COD_MACHINE_STATE "/locks"

/* Moves @user's table, if they have one, into @folder. An entry that is running becomes an ordinary job. */
bool cod_locked_scrontab_take(const char *folder, const char *user, struct cod_error *err);
/*
 * Puts back the tables in @folder of those who are not in the set @locked, and drops those of removed users. One that
 * Slurm refuses, as when its partition has gone, stays there and raises an alert.
 */
void cod_locked_scrontabs_return(const char *folder, const struct cod_map *locked);
