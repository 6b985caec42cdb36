/*
 * A cluster's record on disk: cluster.json, and a spare copy that stands in if that is damaged or lost. Without the
 * record nobody could stop the cluster's machines, which may be billed.
 */
#pragma once

#include "cluster/token.h"
#include "common/json.h"

#define COD_RECORD_VERSION 1
#define COD_RECORD_FILE "cluster.json"

struct cod_record_file {
	json_t *record; /* with its spec completed */
	struct cod_token token;
	bool is_from_spare;  /* cluster.json is damaged; the error of cod_record_load() says how */
	bool spare_is_stale; /* or missing */
};

/*
 * Reads the record of the cluster @name in @folder. It fails with EBADMSG if neither file is of use, and with
 * EPROTONOSUPPORT if a newer cod wrote it.
 */
bool cod_record_load(const char *folder, const char *name, struct cod_record_file *ret, struct cod_error *err);

/* These need the cluster's lock. */
bool cod_record_store(const char *folder, const json_t *record, struct cod_error *err);
/* Puts the spare in place of cluster.json, which is set aside as cluster.json.damaged. */
bool cod_record_restore(const char *folder, struct cod_error *err);
/* Brings the spare up to date with a cluster.json that has just been loaded. */
bool cod_record_renew_spare(const char *folder, struct cod_error *err);

/* The text of the first member named @key that can still be made out in the damaged files, or NULL. */
char *cod_record_scavenge(const char *folder, const char *key);
