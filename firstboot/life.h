/* These boot the machine and look after it. They return true after the signal to shut down, and have reported a
 * failure. */
#pragma once

#include "firstboot/boot.h"

bool cod_live_as_head(struct cod_boot *boot, struct cod_error *err);
bool cod_live_as_node(struct cod_boot *boot, struct cod_error *err);
