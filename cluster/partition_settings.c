#include "cluster/partition_settings.h"

#include <ctype.h>

#define VALUE_MAX 1024

/* What a value can be. No pattern lets in a blank, a quote or anything else that would end the setting. */
struct form {
	const char *pattern; /* of the value in lower case */
	const char *rule;
	bool is_keyword; /* it is kept in upper case, as scontrol shows it */
};

#define NAME "[a-z0-9_][a-z0-9_.@-]*"
#define WEIGHT "(cpu|mem|node|(gres|license)/[a-z0-9_.:-]+)=[0-9]+(\\.[0-9]+)?[kmgtp]?"

static const struct form yes_or_no = { "yes|no", "YES or NO", true };
static const struct form number = { "[0-9]{1,9}", "a whole number", false };
static const struct form limit = { "[0-9]{1,9}|unlimited", "a whole number, or UNLIMITED", true };
static const struct form factor = { "[0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-3]",
	                            "a whole number up to 65533", false };
static const struct form seconds = { "[0-9]{1,9}", "a number of seconds", false };
static const struct form minutes = { "[0-9]{1,4}|unlimited", "a number of minutes, or UNLIMITED", true };
static const struct form megabytes = { "[1-9][0-9]{0,8}", "a number of megabytes, with no unit", false };
static const struct form name = { NAME, "one name", false };
static const struct form names = { NAME "(," NAME ")*", "names with commas between them", false };
static const struct form hosts = { "[a-z0-9][][a-z0-9_.,-]*", "host names with commas between them", false };
static const struct form binding = { "none|socket|ldom|core|thread", "none, socket, ldom, core or thread", false };
static const struct form sharing = { "no|exclusive|(yes|force)(:[1-9][0-9]{0,2})?",
	                             "NO, EXCLUSIVE, YES, FORCE, or one of the last two with a count as in FORCE:2",
	                             true };
static const struct form preemption = { "off|cancel|requeue|suspend", "OFF, CANCEL, REQUEUE or SUSPEND", true };
static const struct form selection = { "cr_(core|socket)(_memory)?",
	                               "CR_Core_Memory, CR_Socket_Memory, CR_Core or CR_Socket", false };
static const struct form state = { "up|down|drain|inactive", "UP, DOWN, DRAIN or INACTIVE", true };
static const struct form weights = { WEIGHT "(," WEIGHT ")*", "weights such as CPU=1,Mem=0.25G,GRES/gpu=8", false };

#define SCALING "cod starts and removes the machines itself; use idle-timeout and boot-timeout"

static const struct setting {
	const char *key;
	const struct form *form;
	const char *refusal; /* why it cannot be given, if it has no form */
	const char *rival;
	const char *lookalike; /* a key of cod's with another meaning, for which it may be a slip */
} table[] = {
	{ "AllocNodes", .form = &hosts },
	{ "AllowAccounts", .refusal = "use allow-accounts", .rival = "DenyAccounts" },
	{ "AllowGroups", .form = &names },
	{ "AllowQos", .form = &names, .rival = "DenyQos" },
	{ "Alternate", .form = &name },
	{ "CpuBind", .form = &binding },
	{ "DefaultTime", .refusal = "use default-time" },
	{ "DefCpuPerGPU", .form = &number },
	{ "DefMemPerCPU", .form = &megabytes, .rival = "DefMemPerNode" },
	{ "DefMemPerGPU", .form = &megabytes },
	{ "DefMemPerNode", .form = &megabytes, .rival = "DefMemPerCPU" },
	{ "DenyAccounts", .form = &names, .rival = "AllowAccounts" },
	{ "DenyQos", .form = &names, .rival = "AllowQos" },
	{ "DisableRootJobs", .form = &yes_or_no },
	{ "ExclusiveTopo", .form = &yes_or_no },
	{ "ExclusiveUser", .form = &yes_or_no },
	{ "GraceTime", .form = &seconds },
	{ "Hidden", .form = &yes_or_no },
	{ "LLN", .form = &yes_or_no },
	{ "MaxCPUsPerNode", .form = &limit },
	{ "MaxCPUsPerSocket", .form = &limit },
	{ "MaxMemPerCPU", .form = &megabytes, .rival = "MaxMemPerNode" },
	{ "MaxMemPerNode", .form = &megabytes, .rival = "MaxMemPerCPU" },
	{ "MaxNodes", .form = &limit, .lookalike = "max-nodes" },
	{ "MaxTime", .refusal = "use time-limit" },
	{ "MinNodes", .form = &number, .lookalike = "min-nodes" },
	{ "Nodes", .refusal = "nodes come and go, so name their groups in the key groups" },
	{ "OverSubscribe", .form = &sharing },
	{ "OverTimeLimit", .form = &minutes },
	{ "PartitionName", .refusal = "the section's heading names the partition" },
	{ "PowerDownOnIdle", .refusal = SCALING },
	{ "PreemptMode", .form = &preemption },
	{ "PriorityJobFactor", .form = &factor },
	{ "PriorityTier", .refusal = "use priority" },
	{ "QoS", .form = &name },
	{ "ReqResv", .form = &yes_or_no },
	{ "ResumeTimeout", .refusal = SCALING },
	{ "RootOnly", .form = &yes_or_no },
	{ "SelectTypeParameters", .form = &selection },
	{ "Shared", .refusal = "use its newer name, OverSubscribe" },
	{ "State", .form = &state },
	{ "SuspendTime", .refusal = SCALING },
	{ "SuspendTimeout", .refusal = SCALING },
	{ "TRESBillingWeights", .form = &weights },
};

static const struct setting *find(const char *key)
{
	for (size_t i = 0; i < COD_COUNT(table); i++)
		if (strcasecmp(table[i].key, key) == 0)
			return &table[i];
	return NULL;
}

bool cod_partition_setting_is_known(const char *key)
{
	return find(key);
}

const char *cod_partition_setting_rival(const char *key)
{
	const struct setting *setting = find(key);
	return setting ? setting->rival : NULL;
}

static bool check_key(const struct setting *setting, const char *written, const struct cod_pairs *earlier,
                      struct cod_error *err)
{
	if (!setting->form)
		return cod_fail_usage(err, "%s cannot be set by Slurm's name; %s", setting->key, setting->refusal);
	if (setting->lookalike && !cod_equal(written, setting->key))
		return cod_fail_usage(
			err,
			"'%s' could mean two things; write %s for the size of an autoscaling group, or %s "
			"for the nodes of one job",
			written, setting->lookalike, setting->key);

	if (cod_pairs_get(earlier, setting->key))
		return cod_fail_usage(err, "%s is set already; keep one of them", setting->key);
	if (setting->rival && cod_pairs_get(earlier, setting->rival))
		return cod_fail_usage(err, "Slurm heeds only one of %s and %s; keep one of them", setting->rival,
		                      setting->key);
	return true;
}

/* People put a blank after a comma, and may know true and false from cod's own keys. */
static char *normal_value(const struct form *form, const char *written)
{
	cod_autofree char *copy = cod_copy(written);
	char *value = cod_copy("");
	for (char *rest = copy; rest;) {
		const char *item = cod_trim(strsep(&rest, ","));
		cod_append(&value, "%s%s", item, rest ? "," : "");
	}

	for (char *at = value; form->is_keyword && *at; at++)
		*at = (char)toupper((unsigned char)*at);
	if (form == &yes_or_no && cod_matches(value, "TRUE|FALSE"))
		cod_set_text(&value, cod_equal(value, "TRUE") ? "YES" : "NO");
	if (cod_equal(value, "INFINITE") && form->is_keyword)
		cod_set_text(&value, "UNLIMITED");
	return value;
}

bool cod_partition_setting_add(struct cod_pairs *settings, const char *key, const char *value, struct cod_error *err)
{
	const struct setting *setting = find(key);
	if (!setting)
		return cod_fail_usage(err, "'%.80s' is not a setting of a partition", key);
	if (!check_key(setting, key, settings, err))
		return false;
	if (strlen(value) > VALUE_MAX)
		return cod_fail_usage(err, "%s: use at most %d characters", setting->key, VALUE_MAX);

	cod_autofree char *normal = normal_value(setting->form, value);
	cod_autofree char *lower = cod_lower(cod_copy(normal));
	if (!cod_matches(lower, setting->form->pattern))
		return cod_fail_usage(err, "%s: '%.80s' is not valid: use %s", setting->key, value,
		                      setting->form->rule);

	cod_pairs_add(settings, setting->key, normal);
	return true;
}

bool cod_partition_settings_check(const struct cod_pairs *settings, struct cod_error *err)
{
	cod_autopairs struct cod_pairs checked = { 0 };
	cod_each (setting, *settings) {
		if (!cod_partition_setting_add(&checked, setting->key, setting->value, err))
			return false;
		if (!cod_equal(cod_pairs_get(&checked, setting->key), setting->value))
			return cod_fail_usage(err, "the setting %s is not stored as cod stores it", setting->key);
	}
	return true;
}
