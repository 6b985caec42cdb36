/* A user's SSH key pair, as `ssh-keygen -t ed25519` makes it. Running that would take half the time of a home. */
#pragma once

#include "common/error.h"

/* *@ret_private has no passphrase. *@ret_public is a line for authorized_keys. */
bool cod_user_key_make(const char *comment, char **ret_private, char **ret_public, struct cod_error *err);
