/* Posts the alerts that wait for the webhook, all in one go. */
#include "head/chores/webhook.h"

#include "common/file.h"
#include "head/alert_notice.h"
#include "head/alerts.h"
#include "head/channel.h"

#define QUEUE COD_ALERTS_FOLDER "/webhook"
#define STATE_PATH COD_ALERTS_FOLDER "/webhook.json"
#define QUEUE_MAX 1000
#define LOCK_WAIT_MS COD_MINUTE

bool cod_webhook_enqueue(const char *path, const char *name, struct cod_error *err)
{
	if (!cod_folder_make(QUEUE, 0700, err))
		return false;

	cod_autofree char *queued = cod_format(QUEUE "/%s", name);
	if (link(path, queued) < 0 && errno != EEXIST)
		return cod_fail_errno(err, "cannot make %s: %m", queued);
	return true;
}

static size_t count_waiting(void)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(QUEUE, &names);
	return names.count;
}

/* A name starts with the time, so the oldest comes first. */
static void remove_oldest(const struct cod_strings *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		cod_autofree char *path = cod_format(QUEUE "/%s", names->items[i]);
		unlink(path);
	}
}

static void give_up_oldest(struct cod_channel *channel, const struct cod_strings *names, size_t count,
                           const char *reason)
{
	if (count == 0)
		return;

	cod_autofree char *subject = cod_format("%zu alert%s", count, cod_plural((int64_t)count));
	cod_channel_note_undelivered(channel, "the webhook", subject, reason);
	remove_oldest(names, count);
}

static size_t count_surplus(const struct cod_strings *names)
{
	size_t count = names->count > QUEUE_MAX ? names->count - QUEUE_MAX : 0;
	int64_t earliest = cod_wall_clock_ms() - COD_DELIVERY_PATIENCE_MS;
	while (count < names->count && strtoll(names->items[count], NULL, 10) < earliest)
		count++;
	return count;
}

static void load_alerts(const struct cod_strings *names, struct cod_alerts *ret)
{
	cod_each (name, *names) {
		cod_autofree char *path = cod_format(QUEUE "/%s", *name);
		struct cod_alert alert;
		if (cod_schema_load(&cod_alert_schema, path, &alert, &(struct cod_error){ 0 }))
			*cod_list_add(ret) = alert;
	}
	cod_alerts_sort(ret);
}

static void deliver(const struct cod_spec *spec, const struct cod_strings *names, struct cod_channel *channel)
{
	cod_cleanup(cod_alerts_clear) struct cod_alerts alerts = { 0 };
	load_alerts(names, &alerts);

	struct cod_error err;
	if (alerts.count == 0 || cod_alert_post(spec, &alerts, &err)) {
		cod_channel_note_success(channel);
		remove_oldest(names, names->count);
	} else if (err.kind == COD_ERROR_INVALID) {
		cod_channel_note_success(channel);
		give_up_oldest(channel, names, names->count, err.message);
	} else if (err.kind != COD_ERROR_INTERRUPTED) {
		cod_channel_note_failure(channel, err.message);
		give_up_oldest(channel, names, count_surplus(names), err.message);
	}
}

static void load_channel(const struct cod_spec *spec, struct cod_channel *ret)
{
	cod_autofree char *settings = cod_format("%s %s", cod_alert_webhook(spec) ?: "", spec->proxy ?: "");
	cod_channel_load(STATE_PATH, settings, ret);
}

static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autoclose int lock = -1;
	if (!cod_file_lock(QUEUE, "a post to the webhook", LOCK_WAIT_MS, &lock, err))
		return false;

	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(QUEUE, &names);
	cod_auto(cod_channel, channel);
	load_channel(spec, &channel);
	if (cod_alert_webhook(spec))
		deliver(spec, &names, &channel);
	else
		remove_oldest(&names, names.count);
	return cod_channel_store(&channel, STATE_PATH, err);
}

static bool is_wanted(const struct cod_spec *spec)
{
	if (count_waiting() == 0)
		return false;

	cod_auto(cod_channel, channel);
	load_channel(spec, &channel);
	return cod_channel_is_due(channel.retry_at);
}

const struct cod_chore cod_webhook_chore = {
	.name = "webhook",
	.period_ms = COD_SECOND,
	.timeout_ms = 2 * COD_MINUTE,
	.is_wanted = is_wanted,
	.run = run,
};

void cod_webhook_describe(struct cod_delivery_report *ret)
{
	cod_channel_describe(STATE_PATH, count_waiting(), ret);
}
