/* What a machine does with disks besides its root's. Each step can be repeated. */
#pragma once

#include "cluster/protocol.h"
#include "system/host.h"

/* On a head whose config names the devices of a home volume: waits for it, and mounts it at COD_HOME_VOLUME. */
bool cod_setup_home_volume(const struct cod_host *host, struct cod_error *err);
/* Puts the folders of that volume at /home, /apps and /projects, unless the spec mounts something else there. */
bool cod_setup_home_folders(const struct cod_host *host, struct cod_error *err);
/* Puts one of them at @path, on a head that has booted. */
bool cod_setup_home_folder(const char *path, struct cod_error *err);
/* Grows the mounted volume's file system to the size that the device has now. With no volume it does nothing. */
bool cod_setup_grow_home(const struct cod_host *host, struct cod_error *err);
/* Does that if the kernel gives the device another size than *@known_sectors, which is 0 at first. It is cheap. */
bool cod_setup_follow_home_size(const struct cod_host *host, int64_t *known_sectors, struct cod_error *err);
/* Makes /scratch on a node, unless the user's @mounts have that. */
bool cod_setup_scratch(const struct cod_host *host, const struct cod_mounts *mounts, struct cod_error *err);
