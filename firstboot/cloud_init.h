/* cloud-init doubles a boot, so the image has it off, and firstboot runs it when there is something for it to do. */
#pragma once

#include "system/host.h"

/* Runs the user's own parts of the user-data, if there are any, leaving alone what firstboot has set up. */
bool cod_cloud_init_run_user_parts(struct cod_host *machine, struct cod_error *err);
/* On a machine with nothing of cod's: does what an ordinary cloud image would, and lets people in. */
bool cod_cloud_init_take_over(struct cod_error *err);
