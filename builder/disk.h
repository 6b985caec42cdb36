/* A bootable raw disk: GPT, GRUB for both BIOS and UEFI, and last, so that it can grow, the root on ext4. */
#pragma once

#include "builder/build_root.h"

#define COD_SECTOR 512

/* Writes the image to @path, as a sparse file whose size is a multiple of @unit, which is a multiple of 1 MiB. */
bool cod_disk_write(const struct cod_build_root *root, const char *path, int64_t unit, struct cod_error *err);
