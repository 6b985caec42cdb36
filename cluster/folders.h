/* Where cod keeps things on the user's machine. The paths are absolute; the folders may not exist yet. */
#pragma once

#include "common/file.h"

/* @name under $COD_HOME, or else under the XDG state folder. */
char *cod_state_path(const char *name);
/* @name under $COD_CACHE, or else under the XDG cache folder. */
char *cod_cache_path(const char *name);
/* @name under the XDG configuration folder. */
char *cod_config_path(const char *name);
