/* Takes a cluster from one spec to another, and back again if the new one breaks it. */
#pragma once

#include "launcher/remote.h"

struct cod_rollout {
	struct cod_remote *remote; /* it is closed and opened again while jobs are waited for */
	json_t *wanted;
	const json_t *difference;
	const json_t *image_file; /* of a new image, or NULL */
	bool waits;               /* for busy nodes to drain, and for new ones to boot */
};

/* With no difference, it finishes an earlier update. *@ret_left counts the nodes whose jobs keep them as they were. */
bool cod_rollout_run(const struct cod_rollout *rollout, size_t *ret_left, struct cod_error *err);
/* After `cod user` has changed the spec: has a rollback of an unfinished update leave the users as they now are. */
void cod_rollout_keep_users(struct cod_cluster *cluster);
