#include "head/slurm/partition_lines.h"

#include "cluster/units.h"
#include "head/slurm/given.h"
#include "head/slurm/view.h"

/* What scontrol can change of a partition, and how it shows a value that nobody has set. */
static const struct setting {
	const char *key, *unset;
} known_settings[] = {
	{ "AllocNodes", "ALL" },
	{ "AllowAccounts", "ALL" },
	{ "AllowGroups", "ALL" },
	{ "AllowQos", "ALL" },
	{ "Alternate", "" },
	{ "CpuBind", "" },
	{ "Default", "NO" },
	{ "DefaultTime", "NONE" },
	{ COD_DEFAULT_MEMORY_KEY, "UNLIMITED" },
	{ "DefMemPerNode", "UNLIMITED" },
	{ "DenyAccounts", "" },
	{ "DenyQos", "" },
	{ "DisableRootJobs", "NO" },
	{ "ExclusiveTopo", "NO" },
	{ "ExclusiveUser", "NO" },
	{ "GraceTime", "0" },
	{ "Hidden", "NO" },
	{ "LLN", "NO" },
	{ "MaxCPUsPerNode", "UNLIMITED" },
	{ "MaxCPUsPerSocket", "UNLIMITED" },
	{ "MaxMemPerCPU", "UNLIMITED" },
	{ "MaxMemPerNode", "UNLIMITED" },
	{ "MaxNodes", "UNLIMITED" },
	{ "MaxTime", "UNLIMITED" },
	{ "MinNodes", "0" },
	{ "Nodes", "(null)" },
	{ "NodeSets", "" },
	{ "OverSubscribe", "NO" },
	{ "OverTimeLimit", "NONE" },
	{ "PriorityJobFactor", "1" },
	{ "PriorityTier", "1" },
	{ "QoS", "N/A" },
	{ "ReqResv", "NO" },
	{ "RootOnly", "NO" },
	{ "State", "UP" },
	{ "TRESBillingWeights", "" },
};

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_partition, name, NULL),
	COD_OTHER_TEXTS(struct cod_partition, settings),
	{ 0 },
};
const struct cod_schema cod_partition_schema = { .size = sizeof(struct cod_partition), .fields = fields };

void cod_partitions_clear(struct cod_partitions *partitions)
{
	cod_schema_clear_list(&cod_partition_schema, partitions);
}

struct cod_partition *cod_partitions_find(const struct cod_partitions *partitions, const char *name)
{
	cod_each (partition, *partitions)
		if (cod_equal(partition->name, name))
			return partition;
	return NULL;
}

struct cod_partition *cod_partitions_add(struct cod_partitions *partitions, const char *name,
                                         const struct cod_pairs *settings)
{
	struct cod_partition *partition = cod_list_add(partitions);
	partition->name = cod_copy(name);
	if (settings)
		cod_pairs_update(&partition->settings, settings);
	return partition;
}

bool cod_partitions_equal(const struct cod_partitions *a, const struct cod_partitions *b)
{
	cod_each (partition, *a) {
		const struct cod_partition *other = cod_partitions_find(b, partition->name);
		if (!other || other->settings.count != partition->settings.count)
			return false;

		cod_each (setting, partition->settings)
			if (!cod_equal(setting->value, cod_pairs_get(&other->settings, setting->key)))
				return false;
	}
	return a->count == b->count;
}

static void parse_setting(char *word, struct cod_pairs *settings)
{
	const char *key = strsep(&word, "=");
	if (!word || !*word || strpbrk(word, "\"#\\"))
		return;

	for (size_t i = 0; i < COD_COUNT(known_settings); i++)
		if (cod_equal(key, known_settings[i].key) && !cod_equal(word, known_settings[i].unset))
			cod_pairs_set(settings, key, word);
}

void cod_partitions_parse(char *text, struct cod_partitions *ret)
{
	*ret = (struct cod_partitions){ 0 };
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *name = cod_after(strsep(&line, " "), "PartitionName=");
		if (!name || !cod_matches(name, "[A-Za-z0-9_.+-]+"))
			continue;

		struct cod_partition *partition = cod_partitions_find(ret, name) ?: cod_partitions_add(ret, name, NULL);
		for (char *word; (word = strsep(&line, " "));)
			parse_setting(word, &partition->settings);

		/* The members of a node set come and go, so it is the set that is remembered. */
		cod_autofree char *sets = cod_copy(cod_partition_setting(partition, "NodeSets"));
		if (*sets)
			cod_pairs_set(&partition->settings, "Nodes", sets);
		cod_pairs_set(&partition->settings, "NodeSets", NULL);
	}
}

/* A bare number is minutes, as in Slurm. */
static char *slurm_time(const char *limit)
{
	int64_t seconds;
	if (cod_matches(limit, ".*[A-Za-z].*") && cod_duration_parse(limit, &seconds))
		return cod_format("%lld", (long long)(seconds + 59) / 60);
	return cod_copy(limit);
}

static void add_time(struct cod_pairs *settings, const char *key, const char *limit)
{
	cod_autofree char *time = slurm_time(limit);
	cod_pairs_add(settings, key, time);
}

static void add_nodes(struct cod_pairs *settings, const struct cod_strings *groups)
{
	cod_autofree char *sets = NULL;
	cod_each (group, *groups)
		cod_append(&sets, "%s" COD_NODESET_PREFIX "%s", sets ? "," : "", *group);
	cod_pairs_add(settings, "Nodes", sets);
}

static void add_policy(struct cod_pairs *settings, const struct cod_spec *spec,
                       const struct cod_spec_partition *partition)
{
	cod_autostrings struct cod_strings accounts = { 0 };
	if (cod_spec_partition_limits_accounts(spec, partition, &accounts)) {
		cod_autofree char *list = cod_strings_join(cod_strings_argv(&accounts), ",");
		cod_pairs_add(settings, "AllowAccounts", list);
	}

	const struct cod_partition_policy *policy = partition->policy;
	if (policy->default_time)
		add_time(settings, "DefaultTime", policy->default_time);
	if (policy->priority.is_set) {
		cod_autofree char *tier = cod_format("%lld", (long long)policy->priority.value);
		cod_pairs_add(settings, "PriorityTier", tier);
	}
	if (policy->preemptible)
		cod_pairs_add(settings, "PreemptMode", "REQUEUE");
}

static void add_partition(struct cod_partitions *partitions, const struct cod_spec *spec,
                          const struct cod_spec_partition *partition)
{
	struct cod_pairs *settings = &cod_partitions_add(partitions, partition->name, NULL)->settings;
	add_nodes(settings, &partition->groups);
	cod_pairs_add(settings, "Default", partition->is_default ? "YES" : "NO");
	add_time(settings, "MaxTime", partition->time_limit ?: "");
	add_policy(settings, spec, partition);

	/* The share that cod has measured would go over the user's default. */
	if (cod_slurm_sets_default_memory(spec))
		cod_pairs_add(settings, COD_DEFAULT_MEMORY_KEY, "");

	cod_pairs_update(settings, &partition->policy->slurm);
}

void cod_partitions_add_spec(struct cod_partitions *partitions, const struct cod_spec *spec)
{
	cod_each_spec_partition (partition, spec)
		add_partition(partitions, spec, &partition);
}

const char *cod_partition_setting(const struct cod_partition *partition, const char *key)
{
	return cod_pairs_get(&partition->settings, key) ?: "";
}

bool cod_partition_is_of_group(const struct cod_partition *partition)
{
	return cod_equal(cod_after(cod_partition_setting(partition, "Nodes"), COD_NODESET_PREFIX), partition->name);
}

bool cod_partition_key_is_read_back(const char *key)
{
	for (size_t i = 0; i < COD_COUNT(known_settings); i++)
		if (cod_equal(key, known_settings[i].key))
			return true;
	return false;
}

bool cod_partition_key_may_lapse(const struct cod_partition *partition, const char *key)
{
	if (cod_equal(key, "Nodes"))
		return !partition->is_of_spec && !cod_partition_is_of_group(partition);
	return cod_equal(key, "QoS") || cod_equal(key, "TRESBillingWeights");
}

bool cod_partition_has_lapsing_keys(const struct cod_partition *partition)
{
	cod_each (setting, partition->settings)
		if (cod_partition_key_may_lapse(partition, setting->key))
			return true;
	return false;
}

const char *cod_partition_paused_state(const struct cod_partition *partition)
{
	bool takes_jobs = !cod_matches(cod_partition_setting(partition, "State"), "DRAIN|INACTIVE");
	return takes_jobs ? "DOWN" : "INACTIVE";
}

void cod_partition_add_line(char **text, const struct cod_partition *partition, bool paused)
{
	cod_append(text, "PartitionName=%s", partition->name);
	cod_each (setting, partition->settings) {
		bool is_replaced = paused && cod_equal(setting->key, "State");
		if (*setting->value && !is_replaced && !cod_partition_key_may_lapse(partition, setting->key))
			cod_append(text, " %s=%s", setting->key, setting->value);
	}

	if (paused)
		cod_append(text, " State=%s", cod_partition_paused_state(partition));
	cod_append(text, "\n");
}
