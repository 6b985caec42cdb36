/* The head's second disk, for /home and /apps. Its folder moves whole between clusters and the state folder. */
#pragma once

#include "providers/provider.h"

/* Gives a cluster that has never run its home: a blank one, or the kept one that its spec names. */
bool cod_qemu_home_provide(const struct cod_cluster *cluster, struct cod_error *err);
bool cod_qemu_home_exists(const struct cod_cluster *cluster);
/* Moves it out of a cluster whose head is off, if it is still there. */
bool cod_qemu_home_keep(const struct cod_cluster *cluster, struct cod_error *err);

extern const struct cod_home_operations cod_qemu_homes;
