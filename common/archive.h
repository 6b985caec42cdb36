/* Tar files of whole root filesystems, through libarchive. Owners are numbers. */
#pragma once

#include "common/error.h"

#include <time.h>

/* Unpacks the tar on @fd into the working folder, with owners and attributes but no device files. */
bool cod_archive_unpack(int fd, struct cod_error *err);

/* Packs the working folder onto @fd in name order, with no time later than @latest: the same tree, the same bytes. */
bool cod_archive_pack(int fd, time_t latest, struct cod_error *err);
