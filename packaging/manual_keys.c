/* Prints the section of cod.ini(5) that lists the keys, from the tables that the cluster file is read by. */
#include "common/cli_views.h"
#include "providers/provider.h"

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
	{ "[cluster]", "Each key is a flag of cod-launch. A group's key here sets the default group.", cod_options,
	  is_of_cluster },
	{ "[head]", "These may also be in [cluster], with " HEAD_PREFIX " before them.", cod_options, is_of_head },
	{ "[group NAME]", "Like nodes, and their partition. A file with no such section has one group, compute.",
	  cod_options, is_of_group },
	{ "[user NAME]", "A user of every machine.", cod_user_options, NULL },
	{ "[mount PATH]", "A file system that the machines mount.", cod_mount_options, NULL },
};

static void print_key(const struct cod_option *option)
{
	struct cod_flag key = option->flag;
	cod_autofree char *help = cod_format("%s%s%s", key.help, option->cloud_only ? " (clouds only)" : "",
	                                     option->needs_accounting ? " (needs accounting)" : "");
	key.name = cod_after(key.name, HEAD_PREFIX) ?: key.name;
	key.help = help;
	cod_roff_print_flag(&key, true);
}

/* The providers' own options follow those of the cluster. */
static const struct cod_option *option_at(const struct section *section, size_t index)
{
	if (section->options == cod_options)
		return cod_option_at(cod_provider_options(), index);
	return section->options[index].flag.name ? &section->options[index] : NULL;
}

int main(void)
{
	puts(".SH KEYS");
	for (const struct section *section = sections; section < sections + COD_COUNT(sections); section++) {
		cod_roff_print(".SS ", section->heading);
		cod_roff_print("\n", section->summary);
		putchar('\n');

		const struct cod_option *option;
		for (size_t i = 0; (option = option_at(section, i)); i++)
			if (!section->has || section->has(option))
				print_key(option);
	}
	return fflush(stdout) != 0;
}
