/* What jobs may ask of a metadata service: the machine's cloud credentials, and nothing that leads to the user-data. */
#pragma once

#include "common/http.h"
#include "discovery/metadata.h"

/*
 * Passes on a job's request, if its @method and @target are on the service's list, and otherwise fails with
 * COD_ERROR_PERMISSION. Of its @headers, whose names are in lower case, and of the reply's, only those that the service
 * defines are kept.
 */
bool cod_metadata_relay(const struct cod_metadata *metadata, const char *method, const char *target,
                        const struct cod_pairs *headers, struct cod_http_reply *ret, struct cod_error *err);
