/* Takes the head to new settings of [directory]. They have to work once; after that the directory may be down. */
#pragma once

#include "cluster/spec.h"

/* Fails if @spec's settings are new, and the directory refuses them or lacks a group. It needs no sssd. */
bool cod_directory_try(const struct cod_spec *spec, struct cod_error *err);
/* If they are new, tries them, waits until sssd sees the groups, and reads their members. */
bool cod_directory_take_up(const struct cod_spec *spec, struct cod_error *err);
/* Has this head's sssd follow @spec and the head's own users. It asks cod-firstboot, so it is not for the boot. */
bool cod_directory_apply(const struct cod_spec *spec, struct cod_error *err);
/* Fails if @wanted has no directory any more while its users have jobs, which Slurm would fail. */
bool cod_directory_check_leaving(const struct cod_spec *old, const struct cod_spec *wanted, struct cod_error *err);
