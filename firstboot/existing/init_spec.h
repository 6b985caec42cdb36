/* The spec of a head that `cod-firstboot init` makes. */
#pragma once

#include "cluster/spec.h"

/*
 * The providers' own keys. A cluster file that was written for a cloud may have them, and they are ignored like the
 * rest of what only a launch can do. They are repeated here, as no provider's code would fit into cod-firstboot.
 */
extern const struct cod_option cod_init_spec_provider_keys[];

/* Reads the flags and the cluster file, and says which of their settings do not apply. */
bool cod_init_spec_read(const struct cod_arguments *arguments, struct cod_spec **ret, struct cod_error *err);
