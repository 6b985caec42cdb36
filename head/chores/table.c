/* Every chore of the head. */
#include "head/chores/alerts.h"
#include "head/chores/budgets.h"
#include "head/chores/chore.h"
#include "head/chores/directory.h"
#include "head/chores/disks.h"
#include "head/chores/locks.h"
#include "head/chores/mail.h"
#include "head/chores/metrics.h"
#include "head/chores/partitions.h"
#include "head/chores/replacements.h"
#include "head/chores/webhook.h"

const struct cod_chore *const cod_chores[] = {
	&cod_locks_chore,
	&cod_mail_chore,
	&cod_alerts_chore,
	&cod_webhook_chore,
	&cod_metrics_chore,
	&cod_partitions_chore,
	&cod_disks_chore,
	&cod_directory_chore,
	&cod_replacements_chore,
	&cod_budgets_chore,
	NULL,
};
