/* What holds of every spec that cod accepts, wherever it came from. */
#pragma once

#include "cluster/spec.h"

void fuzz_check_spec(const struct cod_spec *spec);
