#include "head/job_costs.h"

#include "cluster/protocol.h"
#include "common/map.h"
#include "head/slurm/host_list.h"

/* The spans of one group, which are neighbours in the machines' time. */
struct history {
	const char *group;
	const struct cod_machine_span *spans;
	size_t count;
};

/* A run's nodes in one group. */
struct part {
	const struct history *history; /* NULL if no machine of theirs is on record */
	int64_t nodes;
};

struct cod_job_costs {
	struct {
		struct history *items;
		size_t count;
	} histories;
	struct cod_map by_group;    /* of histories */
	struct cod_map by_existing; /* the same, by the names of existing machines */

	/* These are for the run at hand. Each has room for every group, and for one that is not on record. */
	const struct history *of_partition;
	struct part *parts;
	struct cod_usage_row *rows;
	size_t part_count;
};

struct cod_job_costs *cod_job_costs_new(const struct cod_machine_time *time)
{
	struct cod_job_costs *self = cod_new(1, sizeof(*self));
	struct history *last = NULL;
	cod_each (span, time->spans) {
		if (!span->group)
			continue;
		if (!last || !cod_equal(last->group, span->group)) {
			last = cod_list_add(&self->histories);
			*last = (struct history){ span->group, span, 0 };
		}
		last->count++;
	}

	cod_map_index(&self->by_group, self->histories, group);
	cod_each (machine, time->existing_machines)
		cod_map_put(&self->by_existing, machine->key, cod_map_get(&self->by_group, machine->value));
	self->parts = cod_new(self->histories.count + 1, sizeof(*self->parts));
	self->rows = cod_new(self->histories.count + 1, sizeof(*self->rows));
	return self;
}

void cod_job_costs_free(struct cod_job_costs *self)
{
	cod_map_free(&self->by_group);
	cod_map_free(&self->by_existing);
	free(self->histories.items);
	free(self->parts);
	free(self->rows);
	free(self);
}

static void add_nodes(struct cod_job_costs *self, const struct history *history, int64_t nodes)
{
	size_t i = 0;
	while (i < self->part_count && self->parts[i].history != history)
		i++;
	if (i == self->part_count)
		self->parts[self->part_count++] = (struct part){ history, 0 };
	self->parts[i].nodes += nodes;
}

/* An existing machine has a name of its own, and any other is GROUP-N. */
static const struct history *history_of_node(const struct cod_job_costs *self, const char *prefix, const char *number)
{
	char name[2 * COD_NODE_NAME_MAX];
	snprintf(name, sizeof(name), "%s%s", prefix, number);
	const struct history *existing = cod_map_get(&self->by_existing, name);
	char *dash = strrchr(name, '-');
	if (existing || !dash)
		return existing;

	*dash = '\0';
	return cod_map_get(&self->by_group, name);
}

static void add_range(const struct cod_host_range *range, void *context)
{
	struct cod_job_costs *self = context;
	int64_t count = range->last - range->first + 1;
	/* A group's own partition has no other nodes, even if an existing machine has moved to another group since. */
	if (self->of_partition || self->by_existing.count == 0 || range->digits == 0) {
		add_nodes(self, self->of_partition ?: history_of_node(self, range->prefix, ""), count);
		return;
	}

	for (int64_t i = range->first; i <= range->last; i++) {
		char number[COD_NODE_NAME_MAX];
		snprintf(number, sizeof(number), "%0*lld", range->digits, (long long)i);
		add_nodes(self, history_of_node(self, range->prefix, number), 1);
	}
}

/* A span is in force until the next one starts, and the first also before its own start. */
static size_t span_at(const struct history *history, int64_t moment_s)
{
	size_t low = 0;
	for (size_t high = history->count; high - low > 1;) {
		size_t middle = low + (high - low) / 2;
		if (history->spans[middle].start_s <= moment_s)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/* Slurm records only a job's totals, which are taken to be spread as its nodes' CPUs and GPUs are. */
struct holding {
	double cpus, gpus;
	bool lacks_gpus;
};

static struct holding weight_of(const struct part *part, int64_t moment_s)
{
	double nodes = (double)part->nodes;
	if (!part->history)
		return (struct holding){ .cpus = nodes };

	const struct cod_machine_span *span = &part->history->spans[span_at(part->history, moment_s)];
	return (struct holding){ .cpus = nodes * (span->cpus_each > 0 ? span->cpus_each : 1),
		                 .gpus = nodes * span->gpus_each };
}

static void charge_span(const struct cod_machine_span *span, struct holding held, double hours,
                        struct cod_usage_row *row)
{
	/* The machines of a group may differ, so these are the rates for all of a machine's CPUs and all its GPUs. */
	struct cod_rates whole = cod_rates_of_machine(span->dollars_per_hour, 1, span->gpus_each > 0);
	double cpu_share = span->cpus_each > 0 ? held.cpus / span->cpus_each : 0;
	double gpu_share = span->gpus_each > 0 ? held.gpus / span->gpus_each : 0;
	if (held.lacks_gpus && span->gpus_each > 0) {
		row->lacks_gpu_hours = true;
		gpu_share = cpu_share;
	}

	row->node_hours += hours * cpu_share;
	row->known_dollars += hours * (cpu_share * whole.dollars_per_cpu_hour + gpu_share * whole.dollars_per_gpu_hour);
	row->lacks_price |= span->lacks_price;
}

static struct cod_usage_row charge(const struct part *part, struct holding held, const struct cod_job_run *run,
                                   struct cod_period period)
{
	const struct history *history = part->history;
	double hours = cod_job_run_hours(run, period);
	struct cod_usage_row row = {
		.name = (char *)(history ? history->group : run->partition),
		.cpu_hours = held.cpus * hours,
		.gpu_hours = held.gpus * hours,
	};
	if (!history) {
		row.node_hours = (double)part->nodes * hours;
		row.lacks_price = true;
		return row;
	}

	struct cod_period rest = { cod_max(period.from_s, run->time.from_s), cod_min(period.to_s, run->time.to_s) };
	size_t i = span_at(history, rest.from_s);
	do {
		int64_t end_s = i + 1 < history->count ? cod_min(history->spans[i + 1].start_s, rest.to_s) : rest.to_s;
		charge_span(&history->spans[i], held, cod_job_run_hours(run, (struct cod_period){ rest.from_s, end_s }),
		            &row);
		rest.from_s = end_s;
		i++;
	} while (rest.from_s < rest.to_s);
	return row;
}

struct cod_usage_rows cod_job_costs_of(struct cod_job_costs *self, const struct cod_job_run *run,
                                       struct cod_period period)
{
	self->part_count = 0;
	self->of_partition = cod_map_get(&self->by_group, run->partition);
	cod_host_list_walk(run->nodes, add_range, self);

	int64_t start_s = cod_max(period.from_s, run->time.from_s);
	struct holding all = { 0 };
	for (size_t i = 0; i < self->part_count; i++) {
		struct holding weight = weight_of(&self->parts[i], start_s);
		all.cpus += weight.cpus;
		all.gpus += weight.gpus;
	}

	for (size_t i = 0; i < self->part_count; i++) {
		struct holding weight = weight_of(&self->parts[i], start_s);
		double cpu_part = weight.cpus / all.cpus;
		double gpu_part = all.gpus > 0 ? weight.gpus / all.gpus : cpu_part;
		struct holding held = { (double)run->cpus * cpu_part, (double)run->gpus * gpu_part, run->lacks_gpus };
		self->rows[i] = charge(&self->parts[i], held, run, period);
	}
	return (struct cod_usage_rows){ self->rows, self->part_count };
}
