#include "cluster/machine_time.h"

static const struct cod_field span_fields[] = {
	COD_FIELD(struct cod_machine_span, group, "group"),
	COD_FIELD(struct cod_machine_span, start_s, "start_s"),
	COD_FIELD(struct cod_machine_span, hours, "hours"),
	COD_FIELD(struct cod_machine_span, cpus_each, "cpus_each"),
	COD_FIELD(struct cod_machine_span, gpus_each, "gpus_each"),
	COD_FIELD(struct cod_machine_span, dollars_per_hour, "dollars_per_hour"),
	COD_FIELD(struct cod_machine_span, lacks_price, "lacks_price"),
	{ 0 },
};
static const struct cod_schema span_schema = { .size = sizeof(struct cod_machine_span), .fields = span_fields };

static const struct cod_field early_fields[] = {
	COD_FIELD(struct cod_early_time, end_s, "end_s"),
	COD_FIELD(struct cod_early_time, node_hours, "node_hours"),
	COD_FIELD(struct cod_early_time, head_hours, "head_hours"),
	COD_FIELD(struct cod_early_time, dollars, "dollars"),
	COD_FIELD(struct cod_early_time, lacks_price, "lacks_price"),
	{ 0 },
};
static const struct cod_schema early_schema = { .size = sizeof(struct cod_early_time), .fields = early_fields };

static const struct cod_field fields[] = {
	COD_LIST(struct cod_machine_time, spans, "spans", &span_schema),
	COD_OBJECT(struct cod_machine_time, early, "early", &early_schema),
	COD_FIELD(struct cod_machine_time, existing_machines, "existing_machines"),
	{ 0 },
};
const struct cod_schema cod_machine_time_schema = { .size = sizeof(struct cod_machine_time), .fields = fields };

/* The early dollars are one sum, of which the head's part is taken to be at its first known price. */
static struct cod_machine_totals totals_of_early_time(const struct cod_machine_time *time)
{
	const struct cod_early_time *early = &time->early;
	const struct cod_machine_span *first = time->spans.count > 0 ? time->spans.items : NULL;
	double head_dollars = first && !first->group ? first->dollars_per_hour * early->head_hours : 0;
	if (head_dollars > early->dollars)
		head_dollars = early->dollars;

	return (struct cod_machine_totals){
		.node_hours = early->node_hours,
		.head_hours = early->head_hours,
		.node_dollars = early->dollars - head_dollars,
		.head_dollars = head_dollars,
		.nodes_lack_price = early->lacks_price,
		.head_lacks_price = early->lacks_price,
	};
}

struct cod_machine_totals cod_machine_time_add_up(const struct cod_machine_time *time)
{
	struct cod_machine_totals totals = totals_of_early_time(time);
	cod_each (span, time->spans) {
		bool lacks_price = span->lacks_price && span->hours > 0;
		if (!span->group) {
			totals.head_hours += span->hours;
			totals.head_dollars += span->hours * span->dollars_per_hour;
			totals.head_lacks_price |= lacks_price;
			continue;
		}

		totals.node_hours += span->hours;
		totals.cpu_hours += span->hours * span->cpus_each;
		totals.gpu_hours += span->hours * span->gpus_each;
		totals.node_dollars += span->hours * span->dollars_per_hour;
		totals.nodes_lack_price |= lacks_price;
	}
	return totals;
}

struct cod_period cod_cluster_budget_period(const struct cod_budget *budget, int64_t now_s)
{
	return budget->is_monthly ? cod_period_this_month(now_s) : COD_ALL_TIME;
}

struct cod_budget_use cod_cluster_budget_use(const struct cod_budget *budget, const struct cod_machine_time *time)
{
	struct cod_machine_totals totals = cod_machine_time_add_up(time);
	const double used[] = {
		[COD_CPU_HOURS] = totals.cpu_hours,
		[COD_GPU_HOURS] = totals.gpu_hours,
		[COD_DOLLARS] = totals.node_dollars + totals.head_dollars,
	};
	return (struct cod_budget_use){ .budget = *budget, .used = used[budget->unit] };
}

char *cod_cluster_budget_spent_text(const struct cod_budget_use *use)
{
	cod_autofree char *used = cod_budget_use_text(use);
	return cod_format("the cluster has used %s, so it starts no more machines until %san admin raises 'budget' in "
	                  "the cluster file and runs 'cod update'",
	                  used, use->budget.is_monthly ? "the month ends or " : "");
}
