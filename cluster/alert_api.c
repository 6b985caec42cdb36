#include "cluster/alert_api.h"

#include "common/clock.h"

static const struct cod_field trial_fields[] = {
	COD_FIELD(struct cod_alert_trial, channel, "channel", .required = true),
	COD_FIELD(struct cod_alert_trial, to, "to"),
	COD_FIELD(struct cod_alert_trial, error, "error"),
	{ 0 },
};
static const struct cod_schema trial_schema = { .size = sizeof(struct cod_alert_trial), .fields = trial_fields };

static const struct cod_field test_fields[] = {
	COD_LIST(struct cod_alert_test, trials, "trials", &trial_schema, .always = true),
	{ 0 },
};
const struct cod_schema cod_alert_test_schema = { .size = sizeof(struct cod_alert_test), .fields = test_fields };

const struct cod_route cod_route_test_alert = { .name = "test-alert",
	                                        .reply = &cod_alert_test_schema,
	                                        .timeout_ms = 5 * COD_MINUTE };

bool cod_alert_test_has_passed(const struct cod_alert_test *test)
{
	cod_each (trial, test->trials)
		if (trial->error)
			return false;
	return true;
}

char *cod_alert_test_text(const struct cod_alert_test *test)
{
	char *text = cod_copy("");
	cod_each (trial, test->trials) {
		cod_autofree char *what = trial->to ? cod_format("The mail to %s", trial->to) : cod_copy("The post");
		if (trial->error)
			cod_append(&text, "%s has failed: %s\n", what, trial->error);
		else
			cod_append(&text, "%s was accepted by the %s.\n", what, trial->to ? "relay" : "webhook");
	}
	return cod_printable(text);
}
