/* A fixed VHD is a raw disk with a footer. qemu-img's has the time of day and a random id in it, so cod writes its own.
 */
#pragma once

#include "builder/build_root.h"

bool cod_vhd_add_footer(const struct cod_build_root *shop, const char *path, struct cod_error *err);
