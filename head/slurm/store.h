/*
 * What cod keeps for slurmctld from one start to the next. The folder is that of Slurm's user, so that cod-head can
 * write there. slurm.conf includes two of its files, through links beside it.
 */
#pragma once

#include "cluster/protocol.h"
#include "common/schema.h"

#define COD_SLURM_STORE_VERSION 1

#define COD_SLURM_STORE COD_MACHINE_STATE "/slurm"
#define COD_PARTITIONS_CONF "cod-partitions.conf"
#define COD_JOB_IDS_CONF "cod-job-ids.conf"

/* As root: makes the folder and the links. */
bool cod_slurm_store_make(struct cod_error *err);
/* Keeps other writers out until *@ret_lock is closed. Nobody is to call Slurm while holding it. */
bool cod_slurm_store_lock(int *ret_lock, struct cod_error *err);
/* The document @name. One that is missing or damaged comes back as zeros. */
bool cod_slurm_store_load(const char *name, const struct cod_schema *schema, void *ret, struct cod_error *err);
bool cod_slurm_store_save(const char *name, const struct cod_schema *schema, const void *document,
                          struct cod_error *err);
/* Writes one of the included files, which are made anew before each start. */
bool cod_slurm_store_put_conf(const char *name, const char *text, struct cod_error *err);

/* As root: makes Slurm's user the owner of @path, wherever that is. */
bool cod_slurm_give_path(const char *path, struct cod_error *err);
