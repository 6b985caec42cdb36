#pragma once

#include "common/cli.h"

/* cod user import. @cluster may be NULL, and a @path of "-" is the standard input. */
bool cod_command_import_users(const struct cod_arguments *arguments, const char *cluster, const char *path,
                              struct cod_error *err);
