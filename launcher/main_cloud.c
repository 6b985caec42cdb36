/* cod-aws and its siblings: NVIDIA's cm-cod command line, over cod's own commands. The program's name is the cloud. */
#include "common/file.h"
#include "launcher/commands.h"
#include "providers/provider.h"

static const struct {
	const char *noun, *action;
	const struct cod_verb *verb; /* NULL is the builder's verb of the action's name */
} commands[] = {
	{ "cluster", "create", &cod_launch_verb },   { "cluster", "list", &cod_list_verb },
	{ "cluster", "delete", &cod_delete_verb },   { "cluster", "start", &cod_start_verb },
	{ "cluster", "stop", &cod_stop_verb },       { "image", "list", NULL },
	{ "instancetype", "list", &cod_types_verb }, { "config", "dump", &cod_config_verb },
};

static int show_help(bool asked, const char *cloud)
{
	FILE *out = asked ? stdout : stderr;
	fprintf(out,
	        "Usage: %s COMMAND [OPTION]...\n\nSlurm clusters on %s, with the command line of "
	        "cm-cod.\n\nCommands:\n",
	        program_invocation_short_name, cloud);
	for (size_t i = 0; i < COD_COUNT(commands); i++) {
		cod_autofree char *name = cod_format("%s %s", commands[i].noun, commands[i].action);
		fprintf(out, "  %-18s %s\n", name,
		        commands[i].verb ? commands[i].verb->summary : "List published images");
	}
	fprintf(out, "\nEach has --help. 'cod' has the other commands, such as ssh and scale.\n");
	return asked ? 0 : COD_EXIT_USAGE;
}

int main(int argc, char **argv)
{
	const struct cod_provider *provider;
	struct cod_error err;
	const char *hyphen = strrchr(program_invocation_short_name, '-');
	if (!cod_provider_find_cloud(hyphen ? hyphen + 1 : "", &provider, &err)) {
		cod_error_prefix(&err, "this program's name should end with a cloud's");
		return cod_error_report(&err);
	}
	if (argc == 2 && cod_equal(argv[1], "--version"))
		return cod_cli_run(&cod_launch_verb, argc, argv);

	for (size_t i = 0; argc > 2 && i < COD_COUNT(commands); i++) {
		if (!cod_equal(argv[1], commands[i].noun) || !cod_equal(argv[2], commands[i].action))
			continue;
		/* The two words make room for the flag; the rest stay where they are, so that secrets can be wiped. */
		cod_autofree char *flag = cod_format("--provider=%s", provider->name);
		cod_autofree char *name = cod_format("%s %s", commands[i].noun, commands[i].action);
		argv[1] = argv[2];
		argv[2] = flag;
		if (commands[i].verb) {
			struct cod_verb verb = *commands[i].verb;
			verb.name = name;
			return cod_cli_run(&verb, argc - 1, argv + 1);
		}
		cod_autofree char *builder = cod_path_beside_program("cod-image");
		execv(argv[0] = builder, argv);
		cod_fail(&err, errno, "cannot run %s: %m", builder);
		return cod_error_report(&err);
	}
	return show_help(argc > 1 && cod_matches(argv[argc - 1], "--help|-h|help"), provider->name);
}
