/* Jobs' way to the machine's cloud identity: a proxy that stands in for the metadata service. */
#pragma once

#include "common/error.h"

/* For a machine that has a metadata service. It may be repeated, and the proxy lasts until exit. */
bool cod_metadata_proxy_start(struct cod_error *err);
