/*
 * A cluster's record: what the launcher stores of it. It is in cluster.json, and in a spare copy that stands in if that
 * is damaged or lost. Without the record nobody could stop the cluster's machines, which may be billed.
 */
#pragma once

#include "cluster/head_keys.h"
#include "cluster/machine.h"
#include "cluster/pending_update.h"
#include "cluster/spec.h"
#include "cluster/token.h"

#define COD_RECORD_VERSION 1
#define COD_RECORD_FILE "cluster.json"

enum cod_cluster_state {
	COD_CLUSTER_STARTING,
	COD_CLUSTER_RUNNING,
	COD_CLUSTER_STOPPED,
	COD_CLUSTER_FAILED,
	COD_CLUSTER_NOT_LAUNCHED, /* its owner starts every machine, with cod-image's user-data */
};

extern const char *const cod_cluster_state_names[];

struct cod_record {
	char *created; /* in ISO 8601 */
	enum cod_cluster_state state;
	struct cod_spec *spec;
	char *token;
	struct cod_head_keys keys;
	char *image_id;           /* a cloud's id for the image, once it has been chosen */
	char *image_sha256;       /* of the image that the local provider has unpacked */
	struct cod_machine *head; /* on a cloud, while it runs, so that reaching it takes no credentials */
	bool keeps_home;          /* a delete with --keep-home has begun */
	bool borrows_home;        /* until a launch with home-from has succeeded */
	struct cod_pending_update *update;
	struct cod_spec *spec_before_update; /* to go back to, until the new one has been seen to work */
};

COD_DEFINE_CLEAR(cod_record)

struct cod_record_file {
	struct cod_record record;
	bool is_from_spare;  /* cluster.json is damaged; the error of cod_record_load() says how */
	bool spare_is_stale; /* or missing */
};

/*
 * Reads the record of the cluster @name in @folder. It fails with COD_ERROR_MALFORMED if neither file is of use, and
 * with COD_ERROR_TOO_NEW if a newer cod wrote it.
 */
bool cod_record_load(const char *folder, const char *name, struct cod_record_file *ret, struct cod_error *err);

/* These need the cluster's lock. */
bool cod_record_store(const char *folder, const struct cod_record *record, struct cod_error *err);
/* Puts the spare in place of cluster.json, which is set aside as cluster.json.damaged. */
bool cod_record_restore(const char *folder, struct cod_error *err);
/* Brings the spare up to date with a cluster.json that has just been loaded. */
bool cod_record_renew_spare(const char *folder, struct cod_error *err);

/* The text of the first member named @key that can still be made out in the damaged files, or NULL. */
char *cod_record_scavenge(const char *folder, const char *key);
