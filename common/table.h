#pragma once

#include "common/json.h"

/* Prints @rows, an array of objects, as aligned columns: one for each of @keys, headed by it in capitals. */
void cod_table_print(const json_t *rows, const char *const *keys);
