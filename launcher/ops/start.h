/* Brings a cluster back after a stop, a crash or a reboot. */
#pragma once

#include "launcher/ops/status.h"

struct cod_start_request {
	struct cod_target target;
	bool waits; /* until every partition can run a job */
};

bool cod_start_cluster(const struct cod_start_request *request, struct cod_state_change *ret, struct cod_error *err);
