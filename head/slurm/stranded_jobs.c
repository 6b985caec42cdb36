#include "head/slurm/stranded_jobs.h"

#include "common/process.h"
#include "head/slurm/queue.h"

/* A constraint may hold almost any printable character, so the columns are parted by another. */
#define PARTING "\x1f"
#define FORMAT                                                                                                         \
	"--Format=JobArrayID:" PARTING ",Feature:" PARTING ",tres-per-node:" PARTING ",tres-per-job:" PARTING          \
	",tres-per-socket:" PARTING ",tres-per-task:" PARTING

char *cod_job_misses_feature(const char *constraint, const struct cod_group *old, const struct cod_group *new)
{
	/* Slurm rejects the whole expression if no node has one of its names, even as an alternative. */
	cod_autostrings struct cod_strings names = { 0 };
	cod_strings_split(&names, constraint, "&|,*[]()");
	cod_each (name, names)
		if (cod_strings_contain(&old->features, *name) && !cod_strings_contain(&new->features, *name))
			return cod_format("the feature %s", *name);
	return NULL;
}

/* NAME[:TYPE][:no_consume][:COUNT], where a job may also have gres/ before it, and = for the last colon. */
struct resource {
	struct cod_strings words;
	const char *name, *type; /* the type may be NULL */
	double count;
};

static void resource_free(struct resource *resource)
{
	cod_strings_free(&resource->words);
}

static double read_count(const char *text)
{
	static const char units[] = "KMGTP";
	char *unit;
	double count = strtod(text, &unit);
	const char *place = *unit ? strchr(units, *unit & ~0x20) : NULL;
	for (const char *at = units; place && at <= place; at++)
		count *= 1024;
	return count;
}

static void read_resource(const char *text, struct resource *ret)
{
	*ret = (struct resource){ .name = "", .count = 1 };
	cod_strings_split(&ret->words, cod_after(text, "gres/") ?: cod_after(text, "gres:") ?: text, ":=");
	cod_each (word, ret->words) {
		if (word == ret->words.items)
			ret->name = *word;
		else if (**word >= '0' && **word <= '9')
			ret->count = read_count(*word);
		else if (!cod_equal(*word, "no_consume"))
			ret->type = *word;
	}
}

/* How many of what a job has @asked for one node of @group has. */
static double count_offered(const struct cod_group *group, const struct resource *asked)
{
	double count = 0;
	cod_each (gres, group->gres) {
		cod_cleanup(resource_free) struct resource offer;
		read_resource(*gres, &offer);
		if (cod_equal(offer.name, asked->name) && (!asked->type || cod_equal(offer.type ?: "", asked->type)))
			count += offer.count;
	}
	return count;
}

char *cod_job_misses_gres(const char *gres, bool is_per_node, const struct cod_group *old, const struct cod_group *new)
{
	cod_autostrings struct cod_strings items = { 0 };
	cod_strings_split(&items, gres, ",");
	cod_each (item, items) {
		cod_cleanup(resource_free) struct resource asked;
		read_resource(*item, &asked);
		double needed = is_per_node ? asked.count : 1;
		if (count_offered(old, &asked) >= needed && count_offered(new, &asked) < needed)
			return cod_printable(cod_copy(*item));
	}
	return NULL;
}

static bool list_jobs(const char *partition, const char *state, char **ret_text, struct cod_error *err)
{
	struct cod_command squeue = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--partition", partition,
		                                       "--states", state, FORMAT) };
	return cod_process_run(&squeue, ret_text, err);
}

/* @columns are those of FORMAT that follow the id. */
static char *find_missed(const char *columns, const struct cod_group *old, const struct cod_group *new)
{
	cod_autofree char *copy = cod_copy(columns);
	char *rest = copy;
	char *missed = cod_job_misses_feature(strsep(&rest, PARTING), old, new);
	for (bool is_per_node = true; rest && !missed; is_per_node = false)
		missed = cod_job_misses_gres(strsep(&rest, PARTING), is_per_node, old, new);
	return missed;
}

/* What the job asks of @old that it would miss on each of the @new groups, or NULL. */
static char *find_missed_everywhere(const char *columns, const struct cod_group *old, const struct cod_groups *new)
{
	cod_autofree char *missed = NULL;
	cod_each (group, *new) {
		free(missed);
		missed = find_missed(columns, old, group);
		if (!missed)
			return NULL;
	}
	return cod_take(missed);
}

static bool check_waiting_jobs(const struct cod_spec_partition *partition, const struct cod_groups *old,
                               const struct cod_groups *new, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	if (!list_jobs(partition->name, "PENDING", &jobs, err))
		return false;

	cod_autofree char *first_missed = NULL;
	cod_autofree char *ids = NULL;
	for (char *rest = jobs, *line; (line = strsep(&rest, "\n"));) {
		const char *id = strsep(&line, PARTING);
		cod_autofree char *missed = NULL;
		cod_each (group, *old)
			if (line && !missed)
				missed = find_missed_everywhere(line, group, new);
		if (!missed)
			continue;

		cod_append_item(&ids, ", ", id);
		if (!first_missed)
			first_missed = cod_take(missed);
	}
	if (!ids)
		return true;

	return cod_fail(err, COD_ERROR_BUSY,
	                "%s %s would lose what queued jobs ask for, such as %.100s; wait for them, or change or "
	                "cancel them: %.500s",
	                partition->word, partition->name, first_missed, ids);
}

/* Such a job holds a spare Slurm node, and a fixed group has none. */
static bool check_claims(const char *partition, const struct cod_group *group, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	if (!list_jobs(partition, "CONFIGURING", &jobs, err))
		return false;
	if (!*cod_trim(jobs))
		return true;

	return cod_fail(err, COD_ERROR_BUSY,
	                "job %.*s waits for a machine of group %s to boot; run this again once it has started",
	                (int)strcspn(jobs, PARTING), jobs, group->name);
}

static bool has_all(const struct cod_strings *list, const struct cod_strings *items)
{
	cod_each (item, *items)
		if (!cod_strings_contain(list, *item))
			return false;
	return true;
}

static void groups_clear(struct cod_groups *groups)
{
	cod_schema_clear_list(&cod_group_schema, groups);
}

/* Copies of the partition's groups, with their names among their features, as their Slurm nodes have them. */
static struct cod_groups groups_of(const struct cod_spec *spec, const struct cod_spec_partition *partition)
{
	struct cod_groups groups = { 0 };
	cod_each (name, partition->groups) {
		struct cod_group *group = cod_list_add(&groups);
		cod_schema_copy(&cod_group_schema, cod_spec_group(spec, *name), group);
		cod_strings_add(&group->features, *name);
	}
	return groups;
}

static bool check_staying_partition(const struct cod_spec *old, const struct cod_spec_partition *before,
                                    const struct cod_spec *wanted, const struct cod_spec_partition *after,
                                    struct cod_error *err)
{
	cod_cleanup(groups_clear) struct cod_groups old_groups = groups_of(old, before);
	cod_cleanup(groups_clear) struct cod_groups new_groups = groups_of(wanted, after);
	bool loses_something = false;
	cod_each (group, old_groups) {
		const struct cod_group *changed = cod_spec_group(wanted, group->name);
		bool stops_scaling = changed && cod_group_autoscales(group) && !cod_group_autoscales(changed);
		if (stops_scaling && !check_claims(before->name, group, err))
			return false;

		const struct cod_group *kept = cod_groups_find(&new_groups, group->name);
		if (!kept || !has_all(&kept->features, &group->features) || !has_all(&kept->gres, &group->gres))
			loses_something = true;
	}
	return !loses_something || check_waiting_jobs(before, &old_groups, &new_groups, err);
}

/* Slurm would fail the jobs of a partition that is gone. */
static bool check_leaving_partition(const char *name, struct cod_error *err)
{
	bool has_jobs;
	if (!cod_slurm_has_jobs(name, &has_jobs, err))
		return false;
	if (!has_jobs)
		return true;

	return cod_fail(err, COD_ERROR_BUSY,
	                "partition %s has jobs; wait for them, or end them with: cod exec --root -- "
	                "scancel --partition=%s",
	                name, name);
}

/* Jobs of other partitions may be on its nodes. */
static bool check_leaving_group(const char *name, struct cod_error *err)
{
	struct cod_command sinfo = { .argv = COD_ARGV("sinfo", "--noheader", "--format=%N", "--partition", name) };
	cod_autofree char *listed = NULL;
	if (!cod_process_run(&sinfo, &listed, err))
		return false;
	const char *nodes = cod_trim(listed);
	if (!*nodes)
		return true;

	cod_autofree char *selector = cod_format("--nodelist=%s", nodes);
	cod_autofree char *jobs = NULL;
	if (!cod_slurm_list_queue(selector, &jobs, err))
		return false;
	if (!*cod_trim(jobs))
		return true;

	return cod_fail(err, COD_ERROR_BUSY,
	                "jobs of other partitions are on the nodes of group %s; wait for them, or end them with: cod "
	                "exec --root -- scancel '%.500s'",
	                name, selector);
}

bool cod_slurm_check_stranded_jobs(const struct cod_spec *old, const struct cod_spec *wanted, struct cod_error *err)
{
	cod_each_spec_partition (before, old) {
		struct cod_spec_partition after;
		bool stays = cod_spec_partition_find(wanted, before.name, &after) && cod_equal(before.word, after.word);
		if (!stays && !check_leaving_partition(before.name, err))
			return false;
		if (stays && !check_staying_partition(old, &before, wanted, &after, err))
			return false;
	}

	cod_each (group, old->groups)
		if (!cod_spec_group(wanted, group->name) && !check_leaving_group(group->name, err))
			return false;
	return true;
}
