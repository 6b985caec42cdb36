/* Taking turns at the image store, and removing from it and from the cache what is no longer needed. */
#pragma once

#include "common/error.h"

/* The lock lasts until *@ret_lock is closed. */
bool cod_store_lock(int *ret_lock, struct cod_error *err);

/* These two need the lock. */

/* Removes the image's files that its manifest does not name, and with no manifest, the folder. */
bool cod_store_sweep_image(const char *name, struct cod_error *err);
/* Removes the bases, and what providers have unpacked, that belong to no image. */
bool cod_store_sweep_cache(struct cod_error *err);

bool cod_store_delete_image(const char *name, struct cod_error *err);
