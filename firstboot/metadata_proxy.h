/* Jobs' way to the machine's cloud identity: a proxy that stands in for the metadata service. */
#pragma once

#include "system/host.h"

/* Starts it, if @group has an identity and this machine is on a cloud. It may be repeated, and lasts until exit. */
bool cod_identity_serve(const struct cod_host *machine, const json_t *group, struct cod_error *err);
