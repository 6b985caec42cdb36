/* Stops the cluster when its stop-after has passed, warning its users first. It needs no daemon to be alive. */
#pragma once

#include "common/error.h"

/* Watches, in a thread that lasts as long as the program, whatever limit the head's config has at the time. */
bool cod_stop_timer_start(struct cod_error *err);
