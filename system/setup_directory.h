/* Joins a machine that cod has launched to a site's directory, through sssd. Each step can be repeated. */
#pragma once

#include "cluster/directory.h"
#include "system/host.h"

/* Whether the image has sssd. */
bool cod_setup_directory_is_possible(void);
/*
 * Writes the files of sssd and sshd for @directory, as cod_directory_in_force() gives it, or removes them for NULL.
 * They name this machine's own users and groups, so call it again when those have changed.
 */
bool cod_setup_directory_files(const struct cod_directory *directory, struct cod_error *err);
/* Whether those files have changed since the daemons last read them. */
bool cod_setup_directory_is_outdated(void);
/* Has the daemons follow those files, and returns once sssd answers, which it does without the directory too. */
bool cod_setup_directory_daemons(const struct cod_host *host, struct cod_error *err);
/* Both, for a node. One whose image lacks sssd is about to be replaced, or is not cod's to replace, and works on. */
bool cod_setup_directory(const struct cod_host *host, const struct cod_directory *directory, struct cod_error *err);
