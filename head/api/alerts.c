#include "head/api/alerts.h"

#include "cluster/alert_api.h"
#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "common/clock.h"
#include "head/alert_notice.h"
#include "head/mail/smtp.h"

/* @to and @error may be NULL. */
static void add_trial(struct cod_alert_test *test, const char *channel, const char *to, const char *error)
{
	struct cod_alert_trial *trial = cod_list_add(&test->trials);
	cod_set_text(&trial->channel, channel);
	cod_set_text(&trial->to, to);
	cod_set_text(&trial->error, error);
}

/* A relay that is down is not waited for once more for each further recipient. */
static void try_mail(const struct cod_spec *spec, const struct cod_alerts *alerts, struct cod_alert_test *test)
{
	cod_autostrings struct cod_strings recipients = { 0 };
	cod_alert_recipients(spec, &recipients);
	if (recipients.count == 0)
		return;

	cod_cleanup(cod_smtp_freep) struct cod_smtp *smtp = cod_smtp_new(spec);
	enum cod_smtp_outcome outcome = COD_SMTP_SENT;
	struct cod_error err;
	cod_each (to, recipients) {
		cod_auto(cod_letter, letter);
		letter = cod_alert_letter(spec, alerts, *to);
		if (outcome != COD_SMTP_RELAY_DOWN)
			outcome = cod_smtp_send(smtp, &letter, &err);
		add_trial(test, "mail", *to, outcome == COD_SMTP_SENT ? NULL : err.message);
	}
}

bool cod_head_api_run_test_alert(const void *request, void *reply, struct cod_error *err)
{
	(void)request;
	struct cod_alert_test *test = reply;
	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;

	cod_autofree char *now = cod_time_text(cod_wall_clock_ms() / COD_SECOND);
	struct cod_alert alert = { .kind = "test", .subject = "test", .text = "This is a test alert.", .time = now };
	struct cod_alerts alerts = { &alert, 1 };
	try_mail(config.spec, &alerts, test);
	if (cod_alert_webhook(config.spec)) {
		bool is_posted = cod_alert_post(config.spec, &alerts, err);
		add_trial(test, "webhook", NULL, is_posted ? NULL : err->message);
	}

	if (test->trials.count == 0)
		return cod_fail(err, COD_ERROR_INVALID,
		                "alerts have nowhere to go; give [alerts] a webhook, or add [mail] and give [alerts] "
		                "or an admin an email");
	return true;
}
