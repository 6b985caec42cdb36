/* A fixed VHD is a raw disk with a footer. cod writes its own, since qemu-img's holds the time and a random id. */
#pragma once

#include "builder/build_root.h"

bool cod_vhd_add_footer(const struct cod_build_root *root, const char *path, struct cod_error *err);
