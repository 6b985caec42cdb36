/* The metadata service of the cloud that this machine runs on. */
#pragma once

#include "common/file.h"

struct cod_metadata;

/* NULL unless DMI names a cloud. It sends nothing. */
struct cod_metadata *cod_metadata_detect(void);
void cod_metadata_free(struct cod_metadata *metadata);
COD_DEFINE_CLEANUP(struct cod_metadata *, cod_metadata_free)

/* The name of the cloud's provider. */
const char *cod_metadata_cloud(const struct cod_metadata *metadata);
/*
 * Gets @path, which starts with a slash, with the service's headers and token. What the service says to retry is
 * retried for up to @patience_ms. Fails with COD_ERROR_NOT_FOUND if there is no such item.
 */
bool cod_metadata_get(struct cod_metadata *metadata, const char *path, int64_t patience_ms, struct cod_bytes *ret,
                      struct cod_error *err);
/* Whether the cloud has said that it is about to take this spot machine back. It makes one attempt. */
bool cod_metadata_read_notice(struct cod_metadata *metadata, bool *ret_given, struct cod_error *err);
