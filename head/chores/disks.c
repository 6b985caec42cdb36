/* Keeps the disk quotas in force, and tells the admins of any quota or disk that is nearly full. */
#include "head/chores/disks.h"

#include "common/clock.h"
#include "common/map.h"
#include "head/alerts.h"
#include "head/disks/quotas.h"

#define ALERT "disk"
/* An alert stands down to this percentage, so that a use which hovers at the threshold sends only one. */
#define RELIEF_PERCENT 85
#define COUNTING_MS COD_MINUTE

static const char *const remedies[] = {
	[COD_DISK_HOME] = "Remove files, or enlarge it; on a cloud, raise home-size.",
	[COD_DISK_HEAD] = "Remove files, such as those in its /tmp and /var/log, or enlarge it.",
	[COD_DISK_USER] = "At the quota their writes fail, until they remove files or you raise their disk-quota.",
	[COD_DISK_PROJECT] = "At the quota writes there fail, until files are removed or you raise its disk-quota.",
};

static char *subject_of(const struct cod_disk_use *use)
{
	const char *kind = cod_disk_kind_names[use->kind];
	return use->name ? cod_format("%s %s", kind, use->name) : cod_copy(kind);
}

static void follow_with_alerts(const struct cod_disk_report *report, bool is_whole)
{
	cod_cleanup(cod_alerts_clear) struct cod_alerts standing = { 0 };
	cod_automap struct cod_map to_lift = { 0 };
	cod_alerts_standing(&standing);
	cod_each (alert, standing)
		if (cod_equal(alert->kind, ALERT))
			cod_map_put(&to_lift, alert->subject, alert);

	cod_each (use, report->uses) {
		cod_autofree char *subject = subject_of(use);
		int threshold = cod_map_get(&to_lift, subject) ? RELIEF_PERCENT : COD_DISK_WARNING_PERCENT;
		if (cod_disk_use_percent(use) < threshold)
			continue;

		cod_autofree char *sentence = cod_disk_use_sentence(use);
		cod_alert_raise(ALERT, subject, "%s %s", sentence, remedies[use->kind]);
		cod_map_put(&to_lift, subject, NULL);
	}

	cod_each (alert, standing)
		if (is_whole && cod_map_get(&to_lift, alert->subject) == alert)
			cod_alert_lift(ALERT, alert->subject);
}

static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	cod_auto(cod_disk_report, report);
	bool is_followed = cod_disk_quotas_follow(spec, COUNTING_MS, &report, err);
	follow_with_alerts(&report, is_followed);
	return is_followed;
}

/* A disk can fill up without any quota. */
static bool is_wanted(const struct cod_spec *spec)
{
	(void)spec;
	return true;
}

const struct cod_chore cod_disks_chore = {
	.name = "disks",
	.period_ms = COD_MINUTE,
	.timeout_ms = 5 * COD_MINUTE,
	.is_wanted = is_wanted,
	.run = run,
};
