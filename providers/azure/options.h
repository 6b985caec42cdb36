#pragma once

#include "cluster/options.h"

extern const struct cod_option cod_azure_options[];
