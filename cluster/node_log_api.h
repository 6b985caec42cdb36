/* The route by which an admin reads what the head has kept of a node's log. */
#pragma once

#include "cluster/route.h"

struct cod_node_log_request {
	char *node;   /* an instance id, or a name, which stands for the last machine that had it */
	char *except; /* an instance id that is not meant; may be NULL */
};

struct cod_node_log {
	char *name, *instance;
	char *time; /* when the node sent it, in ISO 8601 */
	char *text;
};

COD_DEFINE_CLEAR(cod_node_log)

/* It fails with COD_ERROR_NOT_FOUND if the head has none. */
extern const struct cod_route cod_route_node_log;
