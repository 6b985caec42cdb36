#pragma once

#include "common/cli.h"

extern const struct cod_verb cod_image_build_verb, cod_image_provide_verb, cod_image_check_verb;
extern const struct cod_verb cod_image_list_verb, cod_image_inspect_verb, cod_image_delete_verb;
extern const struct cod_verb cod_image_user_data_verb;
