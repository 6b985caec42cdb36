/* The keys of the cluster file, from the tables that it is read by. */
#include "packaging/reference/reference.h"

#include "cluster/share.h"
#include "cluster/slurm_settings.h"
#include "cluster/units.h"
#include "cluster/user_data.h"
#include "common/cli_views.h"
#include "providers/provider.h"

#include <ctype.h>

#define HEAD_PREFIX "head-"

static bool is_of_head(const struct cod_option *option)
{
	return cod_after(option->flag.name, HEAD_PREFIX);
}

static bool is_of_group(const struct cod_option *option)
{
	return option->scope == COD_OF_GROUP;
}

static bool is_of_cluster(const struct cod_option *option)
{
	return !is_of_head(option) && !is_of_group(option);
}

static const struct section {
	const char *heading, *summary;
	const struct cod_option *options;
	bool (*has)(const struct cod_option *option);
} sections[] = {
	{ "[cluster]",
	  "Each key is also a flag of cod-launch. A key of [group NAME] that stands here sets the default group.",
	  cod_options, is_of_cluster },
	{ "[head]", "As a flag, or in [cluster], each of these keys has " HEAD_PREFIX " before its name.", cod_options,
	  is_of_head },
	{ "[group NAME]",
	  "A node group is a set of identical nodes, and a Slurm partition of the same name. A file with no such "
	  "section "
	  "has one group, compute. As a flag of cod-launch, each key sets the default group. "
	  "The section also takes a partition's other settings by their names in slurm.conf, such as MaxNodes.",
	  cod_options, is_of_group },
	{ "[partition NAME]",
	  "A further partition over the nodes of existing groups. It too takes settings by their names in slurm.conf.",
	  cod_further_partition_options, NULL },
	{ "[account NAME]", "A Slurm account, which users name in their key account. It needs accounting.",
	  cod_slurm_account_options, NULL },
	{ "[project NAME]", "A Unix group on every machine, whose members share " COD_PROJECTS_FOLDER "/NAME.",
	  cod_project_options, NULL },
	{ "[user NAME]", "The user exists on every machine. Each key is also a flag of 'cod user add'.",
	  cod_user_options, NULL },
	{ "[mount PATH]", "The head and every node mount this file system at PATH.", cod_mount_options, NULL },
	{ "[directory]", "Every machine takes further users from this LDAP directory.", cod_directory_options, NULL },
	{ "[mail]", "The head sends mail about jobs, and alerts, through this relay.", cod_mail_options, NULL },
	{ "[alerts]", "The head sends its alerts about budgets, disks and sick nodes here.", cod_alert_target_options,
	  NULL },
};

/* The providers' own options follow those of the cluster. */
static const struct cod_option *option_at(const struct section *section, size_t index)
{
	if (section->options == cod_options)
		return cod_option_at(cod_provider_options(), index);
	return section->options[index].flag.name ? &section->options[index] : NULL;
}

static void print_options(const struct section *section, void (*print)(const struct cod_option *option))
{
	const struct cod_option *option;
	for (size_t i = 0; (option = option_at(section, i)); i++)
		if (!section->has || section->has(option))
			print(option);
}

static const char *key_of(const struct cod_option *option)
{
	return cod_after(option->flag.name, HEAD_PREFIX) ?: option->flag.name;
}

static const char *effect_of_update(const struct cod_option *option)
{
	if (option->scope == COD_OF_CREDENTIAL)
		return "is never stored";
	if (!option->field.key)
		return "is kept only on this computer, where 'cod reach' changes it";

	static const char *const effects[] = {
		[COD_FIXED] = "cannot change",
		[COD_IN_PLACE] = "can change",
		[COD_REPLACES_NODES] = "can change, which replaces nodes",
		[COD_REPLACES_HEAD] = "can change, which replaces the head",
	};
	return effects[option->change];
}

/* SSH keys are merged one by one, so those that a file gave go when they leave it. */
static bool is_kept(const struct cod_option *option)
{
	return option->sticky && option->type != COD_OPTION_SSH_KEYS;
}

static void print_key_for_man(const struct cod_option *option)
{
	cod_autofree char *help = cod_copy(option->flag.help);
	if (option->cloud_only)
		cod_append(&help, " (clouds only)");
	if (option->needs_accounting)
		cod_append(&help, " (needs accounting)");
	if (is_kept(option))
		cod_append(&help, " (an update keeps the value if the key is left out)");

	struct cod_flag key = option->flag;
	key.name = key_of(option);
	key.help = help;
	cod_roff_print_flag(&key, true);
}

void reference_print_keys_for_man(void)
{
	puts(".SH KEYS");
	for (const struct section *section = sections; section < sections + COD_COUNT(sections); section++) {
		cod_roff_print(".SS ", section->heading);
		cod_roff_print("\n", section->summary);
		putchar('\n');
		print_options(section, print_key_for_man);
	}
}

static void print_range(const struct cod_option *option)
{
	if (option->type == COD_OPTION_DURATION) {
		cod_autofree char *least = cod_duration_text(option->min);
		cod_autofree char *most = cod_duration_text(option->max);
		printf(" The range is %s to %s.", least, most);
	}
	if (option->unit_below)
		printf(" A number below %lld needs a unit.", (long long)option->unit_below);
	if (option->type == COD_OPTION_SIZE)
		printf(" The range is %lld to %lld GB.", (long long)option->min, (long long)option->max);
	if (option->type == COD_OPTION_COUNT && option->max < INT32_MAX)
		printf(" The range is %lld to %lld.", (long long)option->min, (long long)option->max);
}

/* Some rules only keep odd characters out, and some are spelt out in the help already. */
static bool rule_says_more(const struct cod_option *option)
{
	static const struct cod_option word = { COD_WORD_OPTION }, line = { COD_LINE_OPTION };
	if (!option->rule || option->type == COD_OPTION_CHOICE)
		return false;
	if (cod_equal(option->rule, word.rule) || cod_equal(option->rule, line.rule))
		return false;
	if (cod_equal(option->rule, COD_NAME_OR_ID_RULE))
		return false;
	return !strstr(option->flag.help, option->rule);
}

static void print_meaning(const struct cod_option *option)
{
	const struct cod_flag *flag = &option->flag;
	printf("%c%s.", toupper(*flag->help), flag->help + 1);
	if (rule_says_more(option))
		printf(" It takes %s.", option->rule);
	print_range(option);

	if (option->cloud_only && !option->of_provider)
		fputs(" Only clouds use it.", stdout);
	if (option->needs_accounting)
		fputs(" It needs `accounting = yes`.", stdout);
	if (cod_option_gathers(option))
		fputs(" It may be repeated.", stdout);
	if (option->file_only) {
		printf(" It is a secret, and can also come from `%s-file`.", flag->name);
	} else if (flag->secret) {
		cod_autofree char *variable = cod_flag_variable(flag);
		printf(" It is a secret, and can also come from `%s-file` or `$%s`.", flag->name, variable);
	}
	if (flag->aliases) {
		cod_autofree char *aliases = cod_strings_join(flag->aliases, "`, `");
		printf(" It can also be written `%s`.", aliases);
	}
}

static void print_default(const struct cod_option *option)
{
	if (option->flag.fallback)
		printf("`%s`", option->flag.fallback);
	else if (option->flag.implied)
		fputs(option->flag.implied, stdout);
	else if (option->type == COD_OPTION_SWITCH)
		fputs("`no`", stdout);
}

static void print_key(const struct cod_option *option)
{
	printf("| `%s` | `%s` | ", key_of(option), option->flag.value ?: "yes\\|no");
	print_default(option);
	fputs(" | ", stdout);
	print_meaning(option);
	printf(" | It %s.", effect_of_update(option));
	puts(is_kept(option) ? " It is kept if left out. |" : " |");
}

static void print_limits(void)
{
	puts("\n## Limits\n\n| A cluster can have up to | |\n|---|---|");
	printf("| Node groups | %d |\n", COD_GROUPS_MAX);
	printf("| Further partitions | %d |\n", COD_PARTITIONS_MAX);
	printf("| Accounts | %d |\n", COD_ACCOUNTS_MAX);
	printf("| Projects | %d |\n", COD_PROJECTS_MAX);
	printf("| Users | %d |\n", COD_USERS_MAX);
	printf("| Mounts | %d |\n", COD_MOUNTS_MAX);
	printf("| Directories in `share` | %d |\n", COD_SHARES_MAX);
	printf("| Settings in `[slurm]` | %d |\n", COD_SLURM_SETTINGS_MAX);
	printf("| Files in `slurm-file` | %d |\n", COD_SLURM_FILES_MAX);
	printf("| The size of a hook or a `slurm-file` | %zu KiB |\n", COD_EMBEDDED_FILE_MAX / COD_KIB);
	printf("| The size of a `user-data` file | %zu KiB |\n", COD_USER_DATA_PART_MAX / COD_KIB);
}

void reference_print_keys(void)
{
	puts("These are the keys of [the cluster file](cluster-file.md). The last column says what [`cod "
	     "update`](../tasks/"
	     "updating.md) can do\nwith each. A key that can change goes back to its default when the file leaves it "
	     "out, "
	     "unless it is marked as kept.\n[Features by provider](providers.md) has the defaults that depend on the "
	     "provider.");
	for (const struct section *section = sections; section < sections + COD_COUNT(sections); section++) {
		printf("\n## %s\n\n%s\n\n", section->heading, section->summary);
		puts("| Key | Value | Default | Meaning | In an update |\n|---|---|---|---|---|");
		print_options(section, print_key);
	}
	print_limits();
}
