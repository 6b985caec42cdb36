/*
 * Hands the alerts in the outbox to the mail's spool and to the webhook's queue, each of which has its own retries.
 * Alerts that come together go together. One that comes back within an hour waits that hour out, and then goes only if
 * it still stands.
 */
#include "head/chores/alerts.h"

#include "common/file.h"
#include "head/alert_notice.h"
#include "head/alerts.h"
#include "head/chores/webhook.h"
#include "head/mail/spool.h"
#include "head/pace.h"

/* An alert's file moves here, and gets the time at which it did. */
#define SENT COD_ALERTS_FOLDER "/sent"
#define PACE_PATH COD_ALERTS_FOLDER "/pace"
#define DAMPING_MS COD_HOUR
#define QUIET_MS (5 * COD_SECOND) /* alerts are gathered until there has been none for this long */
#define GATHERING_MAX_MS (30 * COD_SECOND)
#define LOCK_WAIT_MS COD_MINUTE

static const struct cod_pace pace = { .burst = 10, .interval_ms = 5 * COD_MINUTE };

/* 0 if there is no such file. */
static int64_t time_of(const char *folder, const char *name)
{
	cod_autofree char *path = cod_format("%s/%s", folder, name);
	struct stat status;
	return stat(path, &status) < 0 ? 0 : status.st_mtime * COD_SECOND;
}

/* A time that is far ahead was set by a wrong clock. */
static bool is_within(int64_t moment, int64_t span_ms)
{
	return llabs(cod_wall_clock_ms() - moment) < span_ms;
}

static void remove_file(const char *folder, const char *name)
{
	cod_autofree char *path = cod_format("%s/%s", folder, name);
	unlink(path);
}

static void list_ready(struct cod_strings *ret)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(COD_ALERT_OUTBOX, &names);
	cod_each (name, names) {
		bool is_draft = strchr(*name, '.');
		if (!is_draft && !is_within(time_of(SENT, *name), DAMPING_MS))
			cod_strings_add(ret, *name);
	}
}

static bool may_more_come(const struct cod_strings *names)
{
	bool has_fresh = false;
	cod_each (name, *names) {
		int64_t raised_at = time_of(COD_ALERT_OUTBOX, *name);
		if (!is_within(raised_at, GATHERING_MAX_MS))
			return false;
		has_fresh |= is_within(raised_at, QUIET_MS);
	}
	return has_fresh;
}

static int64_t load_pace(void)
{
	cod_autofree char *text = cod_file_text(PACE_PATH);
	int64_t full_at;
	return cod_parse_integer(text ?: "", 0, INT64_MAX, &full_at) ? full_at : 0;
}

static bool is_wanted(const struct cod_spec *spec)
{
	(void)spec;
	cod_autostrings struct cod_strings names = { 0 };
	list_ready(&names);
	if (names.count == 0 || may_more_come(&names))
		return false;
	return cod_pace_allowance(&pace, load_pace()) > 0;
}

static bool has_flapped_and_gone(const char *name)
{
	bool has_waited = time_of(COD_ALERT_OUTBOX, name) < time_of(SENT, name) + DAMPING_MS;
	return has_waited && !time_of(COD_STANDING_ALERTS, name);
}

/* Gives the alerts that are to go, and their names. The other ones that are ready are dropped. */
static void choose(bool has_channel, struct cod_strings *ret_names, struct cod_alerts *ret)
{
	cod_autostrings struct cod_strings ready = { 0 };
	list_ready(&ready);
	cod_each (name, ready) {
		cod_autofree char *path = cod_format(COD_ALERT_OUTBOX "/%s", *name);
		bool is_to_go = has_channel && !has_flapped_and_gone(*name);
		struct cod_alert alert;
		if (!is_to_go || !cod_schema_load(&cod_alert_schema, path, &alert, &(struct cod_error){ 0 })) {
			unlink(path);
			continue;
		}
		*cod_list_add(ret) = alert;
		cod_strings_add(ret_names, *name);
	}
	cod_alerts_sort(ret);
}

static bool spool(const struct cod_spec *spec, const struct cod_alerts *alerts, const struct cod_strings *recipients,
                  struct cod_error *err)
{
	cod_each (to, *recipients) {
		cod_auto(cod_letter, letter);
		letter = cod_alert_letter(spec, alerts, *to);
		if (!cod_spool_add(COD_SENDER_OF_ALERTS, &letter, err))
			return false;
	}
	return true;
}

static bool pass_on(const struct cod_spec *spec, const char *name, struct cod_error *err)
{
	cod_autofree char *path = cod_format(COD_ALERT_OUTBOX "/%s", name);
	cod_autofree char *queued = cod_format("%lld-%s", (long long)time_of(COD_ALERT_OUTBOX, name), name);
	if (cod_alert_webhook(spec) && !cod_webhook_enqueue(path, queued, err))
		return false;

	cod_autofree char *sent = cod_format(SENT "/%s", name);
	if (rename(path, sent) < 0 || utimensat(AT_FDCWD, sent, NULL, AT_SYMLINK_NOFOLLOW) < 0)
		return cod_fail_errno(err, "cannot make %s: %m", sent);
	return true;
}

static void forget_old(void)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(SENT, &names);
	cod_each (name, names)
		if (!is_within(time_of(SENT, *name), DAMPING_MS) && !time_of(COD_ALERT_OUTBOX, *name))
			remove_file(SENT, *name);
}

static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autoclose int lock = -1;
	if (!cod_file_lock(COD_ALERT_OUTBOX, "the sending of alerts", LOCK_WAIT_MS, &lock, err))
		return false;
	if (!cod_folder_make(SENT, 0700, err))
		return false;

	cod_autostrings struct cod_strings recipients = { 0 };
	cod_alert_recipients(spec, &recipients);
	cod_autostrings struct cod_strings names = { 0 };
	cod_cleanup(cod_alerts_clear) struct cod_alerts alerts = { 0 };
	choose(recipients.count > 0 || cod_alert_webhook(spec), &names, &alerts);
	forget_old();
	if (alerts.count == 0)
		return true;

	/* This comes first, so that a run which fails halfway again and again cannot flood anyone either. */
	cod_autofree char *full_at = cod_format("%lld", (long long)cod_pace_spend(&pace, load_pace()));
	if (!cod_file_put(PACE_PATH, full_at, 0600, err))
		return false;

	if (!spool(spec, &alerts, &recipients, err))
		return false;
	cod_each (name, names)
		if (!pass_on(spec, *name, err))
			return false;
	return true;
}

const struct cod_chore cod_alerts_chore = {
	.name = "alerts",
	.period_ms = COD_SECOND,
	.timeout_ms = 2 * COD_MINUTE,
	.is_wanted = is_wanted,
	.run = run,
};
