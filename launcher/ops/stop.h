/* Shuts a cluster down, keeping its /home, its keys and its queue. */
#pragma once

#include "launcher/ops/question.h"
#include "launcher/ops/status.h"

struct cod_stop_request {
	struct cod_target target;
	const struct cod_asker *asker; /* it is asked before any job is ended */
};

bool cod_stop_cluster(const struct cod_stop_request *request, struct cod_state_change *ret, struct cod_error *err);
