/* What a machine does with disks besides its root's. Each step can be repeated. */
#pragma once

#include "system/host.h"

/* On a head whose config names the devices of a volume for /home and /apps: waits for it, and mounts it there. */
bool cod_setup_home_volume(const struct cod_host *host, struct cod_error *err);
/* Makes /scratch on a node, unless the user's @mounts have that. */
bool cod_setup_scratch(const struct cod_host *host, const struct cod_mounts *mounts, struct cod_error *err);
