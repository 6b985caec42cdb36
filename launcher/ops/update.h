/*
 * Carries an update out. Once the record has the new spec, its member `update` says what is left to do, so that another
 * run can finish it.
 */
#pragma once

#include "cluster/diff.h"
#include "cluster/image.h"
#include "launcher/ops/remote.h"

/* What the cluster's provider allows an update. */
struct cod_diff_rules cod_update_rules(const struct cod_remote *remote);
/*
 * Fails, having changed nothing, if the head or Slurm would not take @wanted. Else it empties the groups that go, and
 * gives the cluster a copy of @wanted, which frees the spec that the cluster had.
 */
bool cod_update_begin(const struct cod_remote *remote, const struct cod_spec *wanted, const struct cod_diff *diff,
                      struct cod_error *err);
/* Makes the new groups and templates, and changes the home's size, ssh-from and the head's rights. @image_file is that
 * of a new image, or NULL. */
bool cod_update_change_provider(const struct cod_remote *remote, const struct cod_image_file *image_file,
                                struct cod_error *err);
/* Removes the groups that go, once the head has the new spec. */
bool cod_update_remove_groups(const struct cod_remote *remote, struct cod_error *err);
/*
 * Has the head drain the nodes that are outdated or that a smaller group loses. It removes those that have no job,
 * brings the groups to their sizes if they @may_grow, and counts the nodes that are left. With none left, the update
 * is complete.
 */
bool cod_update_replace_drained(const struct cod_remote *remote, bool may_grow, size_t *ret_left,
                                struct cod_error *err);
