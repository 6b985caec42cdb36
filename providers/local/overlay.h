#pragma once

#include "common/error.h"

/*
 * Lays a writable disk, kept in @folder, over @image, and mounts the result at @folder/root. Paths hold no comma or
 * colon. Unless the disk is @kept, nothing ever waits for it to be written, and it cannot be mounted twice.
 */
bool cod_overlay_mount(const char *image, const char *folder, bool kept, struct cod_error *err);
