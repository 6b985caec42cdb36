/* AWS's XML replies, as JSON. */
#pragma once

#include "common/json.h"

/*
 * The root element, or NULL if the document is malformed. An element with <item> or <member> children becomes an array,
 * one with other children an object, and one with none a string.
 */
json_t *cod_aws_xml(const char *data, size_t size);
