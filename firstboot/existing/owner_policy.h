/* How cod-firstboot behaves on an existing machine, which has an owner other than cod. */
#pragma once

#include "cluster/messages.h"
#include "system/host.h"

/* Programs are looked for beside this one, and then in the system's folders. */
void cod_owner_policy_set_path(void);
/* On an existing machine, takes out of @setup what would cover its homes, and notes the other mounts for undoing. */
bool cod_owner_policy_trim_setup(const struct cod_host *host, struct cod_machine_setup *setup, struct cod_error *err);

/* munge and Slurm run under their units where there are any. The rest is cod's own, apart from the machine's. */
extern const struct cod_services cod_owner_policy_services;
