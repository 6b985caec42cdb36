/* Brings a cluster back after a stop, a crash, a reboot or the loss of its head. */
#pragma once

#include "launcher/ops/question.h"
#include "launcher/ops/status.h"

struct cod_start_request {
	struct cod_target target;
	bool waits;        /* until every partition can run a job */
	bool head_will_do; /* it is no failure if a spent budget keeps the nodes from starting */
};

bool cod_start_cluster(const struct cod_start_request *request, struct cod_state_change *ret, struct cod_error *err);

/*
 * Its two halves, for a cluster that is locked. The first also sees to a head whose replacement was interrupted;
 * @asker is as a cod_resumption has it. With an asker, it fails if that ends in going back. The second only warns if a
 * spent budget keeps the nodes from starting.
 */
bool cod_start_head(const struct cod_remote *remote, const struct cod_asker *asker, struct cod_error *err);
bool cod_start_nodes(const struct cod_remote *remote, bool waits, struct cod_error *err);
