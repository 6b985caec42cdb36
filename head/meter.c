#include "head/meter.h"

#include "common/clock.h"
#include "common/log.h"
#include "head/budget_uses.h"
#include "head/head.h"
#include "head/roster/usage.h"

#define METER_MS (10 * COD_SECOND)
#define COMPACTION_MS (24 * COD_HOUR)

void cod_head_meter(struct cod_head *head)
{
	int64_t now = cod_now_ms();
	struct cod_metered_time time = { cod_wall_clock_ms(), head->meter.read_at ? now - head->meter.read_at : 0 };
	cod_usage_add(head->roster, head->config.spec, time);
	head->meter.read_at = now;
}

static bool follow_budget(struct cod_head *head, struct cod_error *err)
{
	const char *text = head->config.spec->budget;
	if (!text && !cod_budget_uses_are_published(COD_BUDGETS_OF_CLUSTER))
		return true;
	if (!text)
		return cod_budget_uses_publish(COD_BUDGETS_OF_CLUSTER, &(struct cod_budget_uses){ 0 }, err);

	struct cod_budget_use use;
	if (!cod_usage_measure_budget(head->roster, text, &use, err))
		return false;

	head->meter.is_budget_spent = cod_budget_use_is_spent(&use);
	cod_autofree char *problem = head->meter.is_budget_spent ? cod_cluster_budget_spent_text(&use) : NULL;
	cod_instance_cache_heed_budget(head->instance_cache, problem);
	return cod_budget_uses_publish(COD_BUDGETS_OF_CLUSTER, &(struct cod_budget_uses){ &use, 1 }, err);
}

void cod_head_watch_usage(struct cod_head *head)
{
	struct cod_meter *meter = &head->meter;
	if (cod_now_ms() < meter->due_at)
		return;
	meter->due_at = cod_now_ms() + METER_MS;

	struct cod_error err;
	cod_head_meter(head);
	if (!follow_budget(head, &err))
		cod_log("cannot follow the budget: %s", err.message);

	if (cod_now_ms() < meter->compaction_due_at)
		return;
	meter->compaction_due_at = cod_now_ms() + COMPACTION_MS;
	if (!cod_usage_compact(head->roster, cod_wall_clock_ms(), &err))
		cod_log("cannot compact the history of usage: %s", err.message);
}
