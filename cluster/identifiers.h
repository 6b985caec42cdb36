/* Checks of the texts by which machines are known. */
#pragma once

#include "common/base.h"

/* Whether @name is GROUP-N, as the head names the machines of @group. */
bool cod_name_is_of_group(const char *name, const char *group);
/* These two are false for NULL. */
bool cod_instance_is_valid(const char *instance);
/* One line of authorized_keys with no options: a type, the key and perhaps a comment. */
bool cod_ssh_key_is_valid(const char *line);
