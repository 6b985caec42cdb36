#include "cluster/alert.h"

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_alert, kind, "kind", .required = true),
	COD_FIELD(struct cod_alert, subject, "subject", .required = true),
	COD_FIELD(struct cod_alert, text, "text", .required = true),
	COD_FIELD(struct cod_alert, time, "time", .required = true),
	{ 0 },
};

const struct cod_schema cod_alert_schema = { .size = sizeof(struct cod_alert), .fields = fields };

void cod_alerts_clear(struct cod_alerts *alerts)
{
	cod_schema_clear_list(&cod_alert_schema, alerts);
}
