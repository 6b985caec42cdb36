/* A folder of the host that every machine has. The spec keeps it as DIR:PATH, both absolute. */
#pragma once

#include "common/error.h"

#define COD_SHARES_MAX 32

/* Reads DIR[:PATH]. What has been kept is read again without a look at the disk. */
bool cod_share_parse(const char *text, char **ret, struct cod_error *err);
/* The parts of one that has been kept. The path points into @share. */
char *cod_share_folder(const char *share);
const char *cod_share_path(const char *share);
