#include "cluster/delivery_report.h"

static const struct cod_field undelivered_fields[] = {
	COD_FIELD(struct cod_undelivered, time, "time", .required = true),
	COD_FIELD(struct cod_undelivered, to, "to", .required = true),
	COD_FIELD(struct cod_undelivered, subject, "subject", .required = true),
	COD_FIELD(struct cod_undelivered, reason, "reason", .required = true),
	{ 0 },
};
const struct cod_schema cod_undelivered_schema = { .size = sizeof(struct cod_undelivered),
	                                           .fields = undelivered_fields };

static const struct cod_field report_fields[] = {
	COD_FIELD(struct cod_delivery_report, waiting, "waiting"),
	COD_FIELD(struct cod_delivery_report, problem, "problem"),
	COD_LIST(struct cod_delivery_report, undelivered, "undelivered", &cod_undelivered_schema),
	{ 0 },
};
const struct cod_schema cod_delivery_report_schema = { .size = sizeof(struct cod_delivery_report),
	                                               .fields = report_fields };
