/* `cod replace`: removes one node's machine, and starts another. */
#pragma once

#include "launcher/ops/remote.h"

struct cod_replace_request {
	struct cod_target target;
	const char *node; /* a name or an instance id */
	bool force;       /* its jobs may be ended and requeued */
	bool waits;
};

struct cod_replacement {
	char *name, *instance, *group; /* of the one that was removed */
	bool is_refilled;              /* else its group autoscales, and the head starts another when one is needed */
};

COD_DEFINE_CLEAR(cod_replacement)

bool cod_replace_node(const struct cod_replace_request *request, struct cod_replacement *ret, struct cod_error *err);
