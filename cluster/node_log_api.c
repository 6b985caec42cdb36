#include "cluster/node_log_api.h"

static const struct cod_field request_fields[] = {
	COD_FIELD(struct cod_node_log_request, node, "node", .required = true),
	COD_FIELD(struct cod_node_log_request, except, "except"),
	{ 0 },
};
static const struct cod_schema request_schema = { .size = sizeof(struct cod_node_log_request),
	                                          .fields = request_fields };

static const struct cod_field log_fields[] = {
	COD_FIELD(struct cod_node_log, name, "name", .required = true),
	COD_FIELD(struct cod_node_log, instance, "instance", .required = true),
	COD_FIELD(struct cod_node_log, time, "time", .required = true),
	COD_FIELD(struct cod_node_log, text, "text", .required = true),
	{ 0 },
};
const struct cod_schema cod_node_log_schema = { .size = sizeof(struct cod_node_log), .fields = log_fields };

const struct cod_route cod_route_node_log = { .name = "node-log",
	                                      .request = &request_schema,
	                                      .reply = &cod_node_log_schema };
