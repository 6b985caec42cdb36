/*
 * Users come from the cluster file and from `cod user`. A spec remembers what its last file said of them, so that an
 * update carries out what has changed in the file, and leaves what the command did.
 */
#pragma once

#include "cluster/record.h"

/* Notes that the users of @spec are those of its file. */
void cod_file_users_note(json_t *spec);
/* Makes the users of @wanted, which came from a file, those that a cluster with the spec @current is to have. */
void cod_file_users_merge(const json_t *current, json_t *wanted);
/* Says, on stderr, in what the users of @spec differ from its file. */
void cod_file_users_mention_kept(const json_t *spec);
/* For an update that changes nothing else: saves what the file of @wanted says. */
bool cod_file_users_save(struct cod_cluster *cluster, const json_t *wanted, struct cod_error *err);
