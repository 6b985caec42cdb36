#include "head/alerts.h"

#include "common/clock.h"
#include "common/crypto.h"
#include "common/file.h"
#include "common/log.h"
#include "head/slurm/store.h"

/* The folders keep other users out, so the files can be open to both root and the daemon. */
#define FILE_MODE 0644
#define TEXT_MAX 1000

bool cod_alerts_prepare(struct cod_error *err)
{
	/* The outer folder stays root's, or the daemon could put a link in the place of one that root gives away. */
	if (!cod_folder_make(COD_ALERTS_FOLDER, 0711, err))
		return false;
	if (chmod(COD_ALERTS_FOLDER, 0711) < 0)
		return cod_fail_errno(err, "cannot set the mode of " COD_ALERTS_FOLDER ": %m");

	for (const char *const *folder = COD_ARGV(COD_STANDING_ALERTS, COD_ALERT_OUTBOX, COD_ALERT_MARKS); *folder;
	     folder++) {
		if (!cod_folder_make(*folder, 0700, err))
			return false;
		if (!cod_slurm_give_path(*folder, err))
			return false;
	}
	return true;
}

/* A subject is any text, so it cannot be a file's name. */
static char *standing_path(const char *kind, const char *subject)
{
	cod_autofree char *name = cod_format("%s\n%s", kind, subject);
	char hash[COD_SHA256_HEX];
	cod_sha256(name, strlen(name), hash);
	return cod_format(COD_STANDING_ALERTS "/%.32s", hash);
}

/* The outbox comes first, so that a crash in between sends the alert twice rather than never. */
static bool raise_alert(struct cod_alert *alert, struct cod_error *err)
{
	cod_autofree char *path = standing_path(alert->kind, alert->subject);
	cod_auto(cod_alert, standing);
	if (cod_schema_load(&cod_alert_schema, path, &standing, &(struct cod_error){ 0 })) {
		if (cod_equal(standing.text, alert->text))
			return true;
		cod_set_text(&standing.text, alert->text);
		return cod_schema_store(&cod_alert_schema, &standing, path, FILE_MODE, err);
	}

	cod_log("alert: %s", alert->text);
	cod_autofree char *letter = cod_format(COD_ALERT_OUTBOX "/%s", basename(path));
	if (!cod_schema_store(&cod_alert_schema, alert, letter, FILE_MODE, err))
		return false;
	return cod_schema_store(&cod_alert_schema, alert, path, FILE_MODE, err);
}

void cod_alert_raise(const char *kind, const char *subject, const char *format, ...)
{
	cod_auto(cod_alert, alert);
	alert.kind = cod_copy(kind);
	alert.subject = cod_copy(subject);
	alert.time = cod_time_text(cod_wall_clock_ms() / COD_SECOND);

	va_list arguments;
	va_start(arguments, format);
	alert.text = cod_printable(cod_vformat(format, arguments));
	va_end(arguments);
	alert.text[strnlen(alert.text, TEXT_MAX)] = '\0';

	struct cod_error err;
	if (!raise_alert(&alert, &err))
		cod_log("cannot raise an alert: %s", err.message);
}

void cod_alert_lift(const char *kind, const char *subject)
{
	cod_autofree char *path = standing_path(kind, subject);
	unlink(path);
}

void cod_alerts_lift_others(const char *kind, const struct cod_strings *subjects)
{
	cod_cleanup(cod_alerts_clear) struct cod_alerts alerts = { 0 };
	cod_alerts_standing(&alerts);
	cod_each (alert, alerts)
		if (cod_equal(alert->kind, kind) && !cod_strings_contain(subjects, alert->subject))
			cod_alert_lift(kind, alert->subject);
}

static int by_time_and_subject(const void *a, const void *b)
{
	const struct cod_alert *first = a;
	const struct cod_alert *second = b;
	return strcmp(first->time, second->time) ?: strverscmp(first->subject, second->subject);
}

void cod_alerts_sort(struct cod_alerts *alerts)
{
	if (alerts->count > 0)
		qsort(alerts->items, alerts->count, sizeof(*alerts->items), by_time_and_subject);
}

void cod_alerts_standing(struct cod_alerts *ret)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(COD_STANDING_ALERTS, &names);
	cod_each (name, names) {
		cod_autofree char *path = cod_format(COD_STANDING_ALERTS "/%s", *name);
		struct cod_alert alert;
		if (cod_matches(*name, COD_ALERT_FILE_PATTERN) &&
		    cod_schema_load(&cod_alert_schema, path, &alert, &(struct cod_error){ 0 }))
			*cod_list_add(ret) = alert;
	}
	cod_alerts_sort(ret);
}
