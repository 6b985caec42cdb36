#include "head/budget_uses.h"

#include "common/file.h"
#include "head/alerts.h"
#include "head/public_status.h"

#define WARNING "budget-warning"
#define SPENT "budget-spent"
#define CLUSTER_SUBJECT "cluster"

static const char *const paths[] = {
	[COD_BUDGETS_OF_CLUSTER] = COD_PUBLIC_FOLDER "/cluster-budgets.json",
	[COD_BUDGETS_OF_ACCOUNTS] = COD_PUBLIC_FOLDER "/account-budgets.json",
};

/* Alerts outlast a boot and the lists do not, so these say that a scope may have some to lift. */
static const char *const marks[] = {
	[COD_BUDGETS_OF_CLUSTER] = COD_ALERT_MARKS "/has-cluster-budgets",
	[COD_BUDGETS_OF_ACCOUNTS] = COD_ALERT_MARKS "/has-account-budgets",
};

struct document {
	struct cod_budget_uses uses;
};

static const struct cod_field fields[] = {
	COD_LIST(struct document, uses, "budgets", &cod_budget_use_schema, .always = true),
	{ 0 },
};
static const struct cod_schema schema = { .size = sizeof(struct document), .fields = fields };

/* It leaves out the amount, so that an alert is not sent again when that changes a little. */
static char *subject_of(const struct cod_budget_use *use)
{
	const char *unit = cod_budget_unit_names[use->budget.unit];
	const char *period = use->budget.is_monthly ? " a month" : "";
	if (use->account)
		return cod_format("account %s (%s%s)", use->account, unit, period);
	return cod_format(CLUSTER_SUBJECT " (%s%s)", unit, period);
}

static void raise_alert(const struct cod_budget_use *use, const char *subject, bool is_spent)
{
	cod_autofree char *sentence = cod_budget_use_sentence(use);
	const char *effect = use->account ? "its jobs wait" : "it starts no more machines";
	const char *until = use->budget.is_monthly ? "the month ends or you raise it" : "you raise it";
	if (is_spent)
		cod_alert_raise(SPENT, subject, "%s The budget is spent, so %s until %s.", sentence, effect, until);
	else
		cod_alert_raise(WARNING, subject, "%s Once the budget is spent, %s.", sentence, effect);
}

static void lift_others(enum cod_budget_scope scope, const char *kind, const struct cod_strings *subjects)
{
	cod_cleanup(cod_alerts_clear) struct cod_alerts alerts = { 0 };
	cod_alerts_standing(&alerts);
	cod_each (alert, alerts) {
		bool is_clusters = cod_after(alert->subject ?: "", CLUSTER_SUBJECT);
		if (!cod_equal(alert->kind, kind) || is_clusters != (scope == COD_BUDGETS_OF_CLUSTER))
			continue;
		if (!cod_strings_contain(subjects, alert->subject))
			cod_alert_lift(kind, alert->subject);
	}
}

static void follow_with_alerts(enum cod_budget_scope scope, const struct cod_budget_uses *uses)
{
	cod_autostrings struct cod_strings warned = { 0 };
	cod_autostrings struct cod_strings spent = { 0 };
	cod_each (use, *uses) {
		if (use->used < use->budget.amount * COD_BUDGET_WARNING_SHARE)
			continue;

		cod_autofree char *subject = subject_of(use);
		bool is_spent = cod_budget_use_is_spent(use);
		raise_alert(use, subject, is_spent);
		cod_strings_add(is_spent ? &spent : &warned, subject);
	}
	lift_others(scope, WARNING, &warned);
	lift_others(scope, SPENT, &spent);
}

bool cod_budget_uses_publish(enum cod_budget_scope scope, const struct cod_budget_uses *uses, struct cod_error *err)
{
	if (uses->count > 0 && !cod_file_exists(marks[scope]) && !cod_file_store(marks[scope], "", 0, 0644, err))
		return false;

	follow_with_alerts(scope, uses);
	if (uses->count == 0) {
		unlink(paths[scope]);
		unlink(marks[scope]);
		return true;
	}

	cod_autofree char *text = cod_schema_dump(&schema, &(struct document){ *uses });
	return cod_file_put(paths[scope], text, 0644, err);
}

bool cod_budget_uses_are_published(enum cod_budget_scope scope)
{
	return cod_file_exists(marks[scope]);
}

void cod_budget_uses_read(struct cod_budget_uses *ret)
{
	for (size_t i = 0; i < COD_COUNT(paths); i++) {
		struct document document;
		if (!cod_schema_load(&schema, paths[i], &document, &(struct cod_error){ 0 }))
			continue;

		cod_each (use, document.uses)
			*cod_list_add(ret) = *use;
		free(document.uses.items);
	}
}
