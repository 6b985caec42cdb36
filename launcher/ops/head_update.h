/* The part of an update that takes another machine for the head. */
#pragma once

#include "cluster/image.h"
#include "launcher/ops/remote.h"

enum cod_head_need {
	COD_HEAD_STAYS,
	COD_HEAD_NEEDS_MACHINE, /* of another type, disk or identity, on the image that it has */
	COD_HEAD_NEEDS_IMAGE,   /* one that has the database for accounting, or sssd for a directory */
};

/* What the running head needs in order to follow @wanted. */
bool cod_head_update_find_need(const struct cod_remote *remote, const struct cod_spec *wanted, enum cod_head_need *ret,
                               struct cod_error *err);
/* Says in whole lines what that means for the users. */
bool cod_head_update_explain(const struct cod_remote *remote, const struct cod_spec *wanted, enum cod_head_need need,
                             char **text, struct cod_error *err);
/* Call it before the cluster gets the spec @wanted, so that a head which is to be replaced is not forgotten. */
void cod_head_update_note(const struct cod_remote *remote, const struct cod_spec *wanted);
/* Replaces the head if the cluster's spec calls for that. @image_file is that of the spec's image, or NULL. */
bool cod_head_update_run(const struct cod_remote *remote, const struct cod_image_file *image_file,
                         struct cod_error *err);
