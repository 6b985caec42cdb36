/* What the head asks of a machine besides its token: a Slurm that it can serve, and of an existing one a usable name.
 */
#pragma once

#include "head/head.h"

/* Fails with COD_ERROR_EXISTS if a live machine has its name. */
bool cod_newcomer_check(struct cod_head *head, const char *instance, const struct cod_introduction *introduction,
                        const struct cod_group *group, struct cod_error *err);
