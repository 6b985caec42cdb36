#pragma once

#include "providers/provider.h"

extern const struct cod_provider cod_provider_oci;
