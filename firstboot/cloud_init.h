/* cloud-init doubles a boot, so the image has it off, and firstboot runs it when there is something for it to do. */
#pragma once

#include "firstboot/boot.h"

/* These three are steps of the boot. The first hides what a stock image's cloud-init has left open to all. */
bool cod_cloud_init_prepare(struct cod_boot *boot, struct cod_error *err);
bool cod_cloud_init_has_user_parts(const struct cod_boot *boot);
/* Runs the user's own parts of the user-data, leaving alone what firstboot has set up. */
bool cod_cloud_init_run_user_parts(struct cod_boot *boot, struct cod_error *err);

/* On a machine with nothing of cod's: does what an ordinary cloud image would, and lets people in. */
bool cod_cloud_init_take_over(struct cod_error *err);
