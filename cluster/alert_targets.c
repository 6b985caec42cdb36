#include "cluster/alert_targets.h"

#include "cluster/mail.h"

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_alert_targets, member, key, .read = cod_option_read), .flag = { key, __VA_ARGS__ }

const struct cod_option cod_alert_target_options[] = {
	{ ROW(emails, "email", "ADDRESS,...", "who gets alerts by mail", .implied = "the admins who have an email"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, COD_EMAIL_OPTION },
	{ ROW(webhook, "webhook", "URL", "where each alert is posted as JSON", .secret = true), .change = COD_IN_PLACE,
	  .pattern = "https?://[^[:space:][:cntrl:]]+", .rule = "a URL such as https://host/path", .file_only = true },
	{ .flag = { 0 } },
};

static const struct cod_field fields[] = {
	COD_LIST(struct cod_alert_targets, origins, NULL, &cod_origin_schema),
	{ 0 },
};

static const struct cod_field *next_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_alert_target_options, COD_OF_CLUSTER, previous);
}

const struct cod_schema cod_alert_targets_schema = {
	.size = sizeof(struct cod_alert_targets),
	.fields = fields,
	.next_field = next_option,
};
