/*
 * The secrets of a spec's sections, such as the relay's password. Wherever a spec is shown or passed on, each is
 * replaced by COD_HIDDEN, which an update takes for the value that the cluster has.
 */
#pragma once

#include "cluster/spec.h"

bool cod_section_secrets_exist(const struct cod_spec *spec);
void cod_section_secrets_hide(struct cod_spec *spec);
/* Gives each secret that is hidden in @wanted the value that it has in @current, if it has one there. */
void cod_section_secrets_carry_over(const struct cod_spec *current, struct cod_spec *wanted);
/* Fails if one is hidden, as the spec is about to be used. */
bool cod_section_secrets_check(const struct cod_spec *spec, struct cod_error *err);
