/* A spec for the eye, with its secrets hidden. @origins may be NULL. */
#pragma once

#include "common/json.h"

/* As a cluster file, with the origins as comments. */
void cod_spec_print(const json_t *spec, const json_t *origins);
void cod_spec_print_json(const json_t *spec, const json_t *origins);
