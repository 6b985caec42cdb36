/* What a machine does with disks besides its root's. Each step can be repeated. */
#pragma once

#include "system/host.h"

/* On a real head that is to have a volume for /home and /apps: waits for it, and mounts it there. */
bool cod_setup_home_volume(struct cod_host *machine, struct cod_error *err);
/* On a node whose @group asks for it: /scratch, unless the user's @mounts have that. */
bool cod_setup_scratch(const struct cod_host *machine, const json_t *group, const json_t *mounts,
                       struct cod_error *err);
