/* How cod-firstboot behaves on an existing machine, which is somebody's. */
#pragma once

#include "system/host.h"

/* Programs are looked for beside this one, and then in the system's folders. */
void cod_owner_policy_set_path(void);
/* Takes out of @site, from the head, whatever would change this machine's users, homes or disks. */
bool cod_owner_policy_trim_site(const struct cod_host *machine, json_t *site, struct cod_error *err);

/* munge and Slurm under their units where there are any. The rest is cod's own, apart from the machine's. */
extern const struct cod_services cod_services_existing;
