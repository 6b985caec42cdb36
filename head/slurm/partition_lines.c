#include "head/slurm/partition_lines.h"

#include "cluster/spec.h"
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

static void parse_setting(char *word, json_t *settings)
{
	const char *key = strsep(&word, "=");
	if (!word || !*word || strpbrk(word, "\"#\\"))
		return;
	for (size_t i = 0; i < COD_COUNT(known_settings); i++)
		if (cod_equal(key, known_settings[i].key) && !cod_equal(word, known_settings[i].unset))
			cod_json_set_text(settings, key, word);
}

json_t *cod_partitions_parse(char *text)
{
	json_t *by_name = json_object();
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *name = cod_after(strsep(&line, " "), "PartitionName=");
		if (!name || !cod_matches(name, "[A-Za-z0-9_.+-]+"))
			continue;

		json_t *settings = json_object();
		for (char *word; (word = strsep(&line, " "));)
			parse_setting(word, settings);

		/* The members of a node set come and go, so it is the set that is remembered. */
		json_object_set(settings, "Nodes", json_object_get(settings, "NodeSets"));
		json_object_del(settings, "NodeSets");
		json_object_set_new(by_name, name, settings);
	}
	return by_name;
}

/* A bare number is minutes, as in Slurm. */
static char *slurm_time(const char *limit)
{
	int64_t seconds;
	if (cod_matches(limit, ".*[A-Za-z].*") && cod_duration_parse(limit, &seconds))
		return cod_format("%lld", (long long)(seconds + 59) / 60);
	return cod_copy(limit);
}

json_t *cod_partition_of_group(const json_t *spec, const json_t *group)
{
	cod_autofree char *max_time = slurm_time(cod_json_text(group, "time-limit"));
	json_t *settings =
		json_pack("{s:s+, s:s, s:s}", "Nodes", COD_NODESET_PREFIX, cod_json_text(group, "name"), "Default",
	                  group == cod_spec_group(spec, NULL) ? "YES" : "NO", "MaxTime", max_time);

	/* The share that cod has measured would go over the user's default. */
	if (cod_slurm_sets_default_memory(spec))
		cod_json_set_text(settings, COD_DEFAULT_MEMORY_KEY, "");
	return settings;
}

bool cod_partition_is_of_group(const char *name, const json_t *settings)
{
	return cod_equal(cod_after(cod_json_text(settings, "Nodes"), COD_NODESET_PREFIX), name);
}

bool cod_partition_key_may_lapse(const char *name, const json_t *settings, const char *key)
{
	if (cod_equal(key, "Nodes"))
		return !cod_partition_is_of_group(name, settings);
	return cod_equal(key, "QoS") || cod_equal(key, "TRESBillingWeights");
}

bool cod_partition_has_lapsing_keys(const char *name, const json_t *settings)
{
	const char *key;
	json_t *value;
	json_object_foreach ((json_t *)settings, key, value)
		if (cod_partition_key_may_lapse(name, settings, key))
			return true;
	return false;
}

const char *cod_partition_paused_state(const json_t *settings)
{
	bool takes_jobs = !cod_matches(cod_json_text(settings, "State"), "DRAIN|INACTIVE");
	return takes_jobs ? "DOWN" : "INACTIVE";
}

void cod_partition_add_line(char **text, const char *name, const json_t *settings, bool paused)
{
	const char *key;
	json_t *value;
	cod_append(text, "PartitionName=%s", name);
	json_object_foreach ((json_t *)settings, key, value) {
		const char *written = json_string_value(value) ?: "";
		bool is_replaced = paused && cod_equal(key, "State");
		if (*written && !is_replaced && !cod_partition_key_may_lapse(name, settings, key))
			cod_append(text, " %s=%s", key, written);
	}
	if (paused)
		cod_append(text, " State=%s", cod_partition_paused_state(settings));
	cod_append(text, "\n");
}
