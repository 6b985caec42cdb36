/*
 * Carries an update out. Once the record has the new spec, it also says under "update" what is left to do, so that
 * another run can finish it.
 */
#pragma once

#include "launcher/remote.h"

/* Fails, having changed nothing, if the head or Slurm would not take @wanted; else empties the groups that go. */
bool cod_update_begin(const struct cod_remote *remote, json_t *wanted, const json_t *difference, struct cod_error *err);
/* Makes the new groups and templates. @image_file is that of a new image, or NULL. */
bool cod_update_change_provider(const struct cod_remote *remote, const json_t *image_file, struct cod_error *err);
/* Once the head has the new spec: removes the groups that go, and picks the nodes that a smaller group loses. */
bool cod_update_resize_groups(const struct cod_remote *remote, struct cod_error *err);
/* Replaces the outdated nodes that have no job, and counts the rest. With none left, the update is complete. */
bool cod_update_replace_drained(const struct cod_remote *remote, size_t *ret_left, struct cod_error *err);

static inline json_t *cod_update_pending(const struct cod_cluster *cluster)
{
	return json_object_get(cluster->record, "update");
}
