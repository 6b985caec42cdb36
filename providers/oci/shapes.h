/* A type is a shape's name. A flexible shape's may go on with its size: SHAPE:OCPUS, or SHAPE:OCPUS:GB. */
#pragma once

#include "providers/cloud/account.h"

/* The availability domain that "zone" names, or else the first. The account keeps the text. */
bool cod_oci_domain(struct cod_account *account, const char **ret, struct cod_error *err);
/* Sets the "shape" and "shapeConfig" of @details. */
void cod_oci_set_shape(json_t *details, const char *type);
bool cod_oci_list_types(struct cod_account *account, const json_t *wanted, json_t *types, struct cod_error *err);
