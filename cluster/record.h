/* A cluster as the user's machine knows it: a private folder that holds its record and its keys. */
#pragma once

#include "cluster/record_file.h"

#define COD_ADMIN_KEY_FILE "id_ed25519"
#define COD_STATE_NOT_LAUNCHED "external"
#define COD_BORROWS_HOME "borrows_home" /* in the record, until a launch with home-from has succeeded */

struct cod_cluster {
	json_t *record;
	json_t *spec; /* points into the record */
	char *name;   /* a copy, as completing or replacing the spec frees its strings */
	struct cod_token token;
	char *folder;
	int lock;
	bool keeps_home; /* when it is destroyed */
	bool on_head;    /* this is the head's own view: the record is its node config, and there is no folder */
	bool spare_is_stale;
	char *damage;  /* if not NULL, why the record cannot be read; it then has only what could be made out */
	char *remains; /* the folder of such a cluster, where its provider is to see none */
};

void cod_cluster_free(struct cod_cluster *cluster);
COD_DEFINE_CLEANUP(struct cod_cluster *, cod_cluster_free)
#define cod_autocluster cod_cleanup(cod_cluster_freep)

/* Fails if @name is in use. */
bool cod_cluster_check_unused(const char *name, struct cod_error *err);
/* Makes the record and keys of a new cluster, which comes back locked. */
bool cod_cluster_create(json_t *spec, const char *state, struct cod_cluster **ret, struct cod_error *err);
/*
 * A NULL @name is the only cluster there is. With @lock, no other command can change it until it is freed; that fails
 * with ESTALE if it is deleted during the wait. A damaged record is restored from its spare copy.
 */
bool cod_cluster_open(const char *name, bool lock, struct cod_cluster **ret, struct cod_error *err);
/* The same, but a record that cannot be restored is no failure: the cluster comes back with its damage set. */
bool cod_cluster_open_even_damaged(const char *name, bool lock, struct cod_cluster **ret, struct cod_error *err);
/* Fails, saying what can still be done, if @cluster has damage. */
bool cod_cluster_refuse_damaged(const struct cod_cluster *cluster, struct cod_error *err);
/* Drops the record, which has the fault @damage, for the little that says where the cluster is. */
void cod_cluster_distrust_record(struct cod_cluster *cluster, const char *damage);
/* Gives a record that has proved sound its spare copy, if it lacks an up-to-date one and nothing is in the way. */
void cod_cluster_keep_spare(struct cod_cluster *cluster);
/* A cluster that is known only by its cloud's tags. It has no folder and no keys, and saving it does nothing. */
struct cod_cluster *cod_cluster_without_record(const char *name, const char *id, const char *provider);
void cod_cluster_set_spec(struct cod_cluster *cluster, json_t *spec);
bool cod_cluster_save(const struct cod_cluster *cluster, struct cod_error *err);
/* Saves the record with a new state: starting, running, stopped or failed. */
bool cod_cluster_set_state(struct cod_cluster *cluster, const char *state, struct cod_error *err);
/* Sets the record's "keeps_home" for good, even if the record is damaged. */
bool cod_cluster_note_keeps_home(struct cod_cluster *cluster, struct cod_error *err);
/* False if its owner starts every machine, with cod-image's user-data. No provider knows of those. */
bool cod_cluster_was_launched(const struct cod_cluster *cluster);
/* Removes the folder. Call it once the provider holds nothing of the cluster. */
bool cod_cluster_forget(struct cod_cluster *cluster, struct cod_error *err);

/* The names of the clusters that have a folder here, sorted. */
void cod_cluster_names(struct cod_strings *ret);
char *cod_cluster_path(const struct cod_cluster *cluster, const char *name);
