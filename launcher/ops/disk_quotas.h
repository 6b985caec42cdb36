/* Tells the admin of disk quotas that will not be enforced. */
#pragma once

#include "launcher/ops/status.h"

/* Adds to @warnings what can be told before the head has booted. */
void cod_disk_quotas_foresee(const struct cod_provider *provider, const struct cod_spec *spec,
                             struct cod_strings *warnings);
/* Warns of whatever else the head's @status says. */
void cod_disk_quotas_warn_unforeseen(const struct cod_remote *remote, const struct cod_status *status);
/* Warns of both, for a running cluster that is to have @spec. */
void cod_disk_quotas_warn(const struct cod_remote *remote, const struct cod_spec *spec,
                          const struct cod_status *status);
/* The same for the spec that the cluster has, with a status that it reads by itself. */
void cod_disk_quotas_ask_and_warn(const struct cod_remote *remote);
