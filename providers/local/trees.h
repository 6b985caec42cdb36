/*
 * Images, unpacked in the cache for machines to be laid over. A tree is shared by every cluster that boots that image,
 * and is kept until the image and the last of those clusters have gone.
 */
#pragma once

#include "cluster/image.h"

/* The path of the tree of the image file with this hash, if it is there. */
char *cod_tree_find(const char *sha256);
/*
 * Unpacks the image file at @path unless that has been done, and keeps the tree for as long as @cluster_folder exists.
 * @id is the cluster's.
 */
bool cod_tree_acquire(const char *path, const char *sha256, const char *id, const char *cluster_folder, char **ret_root,
                      struct cod_error *err);
/* The id of the cluster in @cluster_folder, if it is the only one there that has acquired a tree; else NULL. */
char *cod_tree_find_user(const char *cluster_folder);
bool cod_tree_release(const char *id, struct cod_error *err);
bool cod_trees_prune(const struct cod_images *images, struct cod_error *err);
