/* A type is a shape's name. A flexible shape's may go on with its size: SHAPE:OCPUS, or SHAPE:OCPUS:GB. */
#pragma once

#include "providers/cloud/api.h"

/* Sets the "shape" and "shapeConfig" of @details. */
void cod_oci_set_shape(json_t *details, const char *type);
bool cod_oci_list_types(struct cod_account *account, const struct cod_strings *wanted, struct cod_machine_types *types,
                        struct cod_error *err);
