/*
 * The uids and gids that are or were anyone's. They count as one range, as each user has a group with their uid.
 * Their history is kept in a file on /home, so that they last as long as the files do.
 */
#pragma once

#include "cluster/protocol.h"
#include "cluster/spec.h"

#define COD_HOME_STATE "/home/.cod"
/* This copy of the history serves where root cannot write /home. */
#define COD_USED_IDS_PATH COD_MACHINE_STATE "/ids.json"

/* Of two uses of an id, the later one in this list counts. */
enum cod_id_use {
	COD_ID_FREE,
	COD_ID_AVOIDED,        /* it may be anyone's, as on a file server that others use too */
	COD_ID_FILE,           /* it owns a file in the cluster's own /home or /apps */
	COD_ID_FORMER_ACCOUNT, /* a user or group had it, who is gone or has another id now */
	COD_ID_HOME,           /* it owns a folder in /home */
	COD_ID_ACCOUNT,        /* a user or group that cod did not make has it now */
	COD_ID_USER,           /* cod gave it to a user, who may have been removed since */
	COD_ID_PROJECT,        /* or to a project */
};

struct cod_used_id {
	enum cod_id_use use;
	char *holder; /* the name of the user, group or home, or the file's path */
};

struct cod_used_ids {
	struct cod_used_id *items; /* by id, up to COD_LAST_UID */
	bool has_history;
	bool files_were_searched;
};

/* Reads the history, the machine's accounts and the owners of the homes. /home must be mounted. */
void cod_used_ids_gather(const struct cod_spec *spec, struct cod_used_ids *ret);
/* Adds the owners of the files in the shared folders and the mounts, as far as a bounded search gets. */
bool cod_used_ids_search_files(struct cod_used_ids *ids, const struct cod_spec *spec, struct cod_error *err);
/* An id that no user could have is ignored. */
void cod_used_ids_note(struct cod_used_ids *ids, int64_t id, enum cod_id_use use, const char *holder);
bool cod_used_ids_store(const struct cod_used_ids *ids, struct cod_error *err);
void cod_used_ids_free(struct cod_used_ids *ids);

/* The ids, in cod's range, of this machine's users and groups that cod did not make: each one's name by its id. */
void cod_used_ids_foreign_accounts(struct cod_pairs *ret);
/* The first id from @start on that nobody has had; above COD_LAST_UID if there is none. */
int cod_used_ids_next_free(const struct cod_used_ids *ids, int start);
