/*
 * Only firstboot can start or stop a daemon or export a folder, and only it knows the metadata service. So a change of
 * the head's config that needs any of that has firstboot follow it.
 */
#pragma once

#include "cluster/route.h"
#include "system/host.h"

/* Only firstboot's own socket serves it; see hand_off.h. */
extern const struct cod_route cod_route_follow_config;

/* Call it before such a config is stored, so that the next change asks firstboot if this one is killed. */
bool cod_follow_config_plan(struct cod_error *err);
/* If that has been planned: returns once firstboot has followed the stored config. */
bool cod_follow_config_ask(struct cod_error *err);
/* What firstboot then does. */
bool cod_follow_config_run(struct cod_host *host, struct cod_error *err);
