#include "head/usage_tally.h"

#include "common/map.h"
#include "head/job_costs.h"

#include <limits.h>
#include <pwd.h>

#define JOB_IDS (1 << 26) /* Slurm gives no higher one, and starts again at the lowest */

/* It is on the heap, so that the map can point to it. */
struct entry {
	struct cod_usage_row row;
	struct entry *next;
};

struct cod_usage_tally {
	struct cod_usage_request request;
	const struct cod_spec *spec;
	const struct cod_machine_time *time;
	struct cod_job_costs *costs;

	struct entry *entries;
	struct cod_map by_name, by_uid; /* the second has those whose runs came without a user's name */
	unsigned char *counted;         /* a bit for each job id */
	double early_cpu_hours, early_gpu_hours;
};

struct cod_usage_tally *cod_usage_tally_new(const struct cod_usage_request *request, const struct cod_spec *spec,
                                            const struct cod_machine_time *time)
{
	struct cod_usage_tally *self = cod_new(1, sizeof(*self));
	*self = (struct cod_usage_tally){
		.request = *request,
		.spec = spec,
		.time = time,
		.costs = cod_job_costs_new(time),
		.counted = cod_new(JOB_IDS / CHAR_BIT, 1),
	};
	return self;
}

void cod_usage_tally_free(struct cod_usage_tally *self)
{
	while (self->entries) {
		struct entry *entry = self->entries;
		self->entries = entry->next;
		free(entry->row.name);
		free(entry);
	}
	cod_map_free(&self->by_name);
	cod_map_free(&self->by_uid);
	cod_job_costs_free(self->costs);
	free(self->counted);
	free(self);
}

static struct cod_usage_row *row_named(struct cod_usage_tally *self, const char *name)
{
	struct entry *entry = cod_map_get(&self->by_name, name);
	if (entry)
		return &entry->row;

	entry = cod_new(1, sizeof(*entry));
	*entry = (struct entry){ .row.name = *name ? cod_printable(cod_copy(name)) : NULL, .next = self->entries };
	self->entries = entry;
	cod_map_put(&self->by_name, name, entry);
	return &entry->row;
}

static char *name_of_uid(const struct cod_spec *spec, int64_t uid)
{
	const struct passwd *user = getpwuid((uid_t)uid);
	if (user)
		return cod_copy(user->pw_name);

	cod_each (former, spec->derived.former_users)
		if (former->value == uid)
			return cod_copy(former->name);
	return cod_format("%lld", (long long)uid);
}

static struct cod_usage_row *row_of_user(struct cod_usage_tally *self, const struct cod_job_run *run)
{
	if (*run->user)
		return row_named(self, run->user);

	cod_autofree char *uid = cod_format("%lld", (long long)run->uid);
	struct cod_usage_row *row = cod_map_get(&self->by_uid, uid);
	if (row)
		return row;

	cod_autofree char *name = name_of_uid(self->spec, run->uid);
	row = row_named(self, name);
	cod_map_put(&self->by_uid, uid, row);
	return row;
}

static struct cod_usage_row *row_for(struct cod_usage_tally *self, const struct cod_job_run *run, const char *group)
{
	if (self->request.by == COD_USAGE_BY_USER)
		return row_of_user(self, run);
	return row_named(self, self->request.by == COD_USAGE_BY_ACCOUNT ? run->account : group);
}

static bool is_first_sight(struct cod_usage_tally *self, int64_t job)
{
	unsigned char *byte = &self->counted[job % JOB_IDS / CHAR_BIT];
	unsigned char bit = (unsigned char)(1U << (job % CHAR_BIT));
	bool is_first = !(*byte & bit);
	*byte |= bit;
	return is_first;
}

static void add_row(struct cod_usage_row *sum, const struct cod_usage_row *row)
{
	sum->jobs += row->jobs;
	sum->cpu_hours += row->cpu_hours;
	sum->gpu_hours += row->gpu_hours;
	sum->lacks_gpu_hours |= row->lacks_gpu_hours;
	sum->node_hours += row->node_hours;
	sum->known_dollars += row->known_dollars;
	sum->lacks_price |= row->lacks_price;
}

void cod_usage_tally_add(const struct cod_job_run *run, void *tally)
{
	struct cod_usage_tally *self = tally;
	struct cod_period period = self->request.period;
	struct cod_usage_rows parts = cod_job_costs_of(self->costs, run, period);
	cod_each (part, parts) {
		part->jobs = is_first_sight(self, run->leader);
		add_row(row_for(self, run, part->name), part);
	}

	period.to_s = cod_min(period.to_s, self->time->early.end_s);
	double early_hours = cod_job_run_hours(run, period);
	self->early_cpu_hours += (double)run->cpus * early_hours;
	self->early_gpu_hours += (double)run->gpus * early_hours;
}

static int by_name(const void *a, const void *b)
{
	const struct cod_usage_row *first = a;
	const struct cod_usage_row *second = b;
	return strverscmp(first->name ?: "", second->name ?: "");
}

void cod_usage_tally_finish(struct cod_usage_tally *self, struct cod_usage_report *ret)
{
	struct cod_machine_totals machines = cod_machine_time_add_up(self->time);
	*ret = (struct cod_usage_report){
		.by = self->request.by,
		.period = self->request.period,
		.head = { .known_dollars = machines.head_dollars, .lacks_price = machines.head_lacks_price },
		.head_hours = machines.head_hours,
		.estimated_before_s = self->time->early.end_s,
	};

	struct cod_usage_row jobs = { 0 };
	for (struct entry *entry = self->entries; entry; entry = entry->next) {
		add_row(&jobs, &entry->row);
		*cod_list_add(&ret->rows) = entry->row;
		entry->row.name = NULL;
	}
	if (ret->rows.count > 0)
		qsort(ret->rows.items, ret->rows.count, sizeof(*ret->rows.items), by_name);

	/* The early totals have no CPUs or GPUs, so of that time only what the jobs had is known. */
	ret->idle = (struct cod_usage_row){
		.cpu_hours = machines.cpu_hours + self->early_cpu_hours - jobs.cpu_hours,
		.gpu_hours = machines.gpu_hours + self->early_gpu_hours - jobs.gpu_hours,
		.lacks_gpu_hours = jobs.lacks_gpu_hours,
		.node_hours = machines.node_hours - jobs.node_hours,
		.known_dollars = machines.node_dollars - jobs.known_dollars,
		.lacks_price = machines.nodes_lack_price || jobs.lacks_price,
	};
	ret->total = jobs;
	add_row(&ret->total, &ret->idle);
	add_row(&ret->total, &ret->head);

	/* What is not known of a job takes nothing from what is known of the machines. */
	ret->total.lacks_gpu_hours = false;
	ret->total.lacks_price = machines.nodes_lack_price || machines.head_lacks_price;
}
