/* What sssd is told of a site's directory. */
#pragma once

#include "cluster/directory.h"

#define COD_SSSD_CONF_HEADING "# Written by cod from [directory]; changes made here are lost.\n"
#define COD_SSSD_CA_PATH "/etc/sssd/cod-ca.pem"

/* The text of sssd.conf. It hides whatever in @directory has a name or an id of this machine's own users and groups. */
char *cod_sssd_conf(const struct cod_directory *directory);
/* The highest uid or gid that can be used here. A container has only so many. */
int64_t cod_highest_usable_id(void);
