/* What cod changes on an existing machine. Each change has a "path" and an "action", in words. */
#pragma once

#include "common/json.h"

bool cod_changes_list(json_t *seed, json_t **ret_changes, struct cod_error *err);
/* Those that come before the daemon's start. It makes the rest. */
bool cod_changes_make(const json_t *changes, struct cod_error *err);
/* Writes the files that an adopted machine lacks, as it does if an earlier release adopted it. */
bool cod_changes_catch_up(struct cod_error *err);
/* Has logind and udev read their settings again. cod_changes_make() does so itself. */
void cod_changes_reload_daemons(void);
