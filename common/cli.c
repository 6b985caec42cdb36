#include "common/cli.h"

#include "common/clock.h"
#include "common/progress.h"

#include <getopt.h>
#include <signal.h>

#define FLAGS_MAX 200
#define FIRST_FLAG 1000 /* getopt's value for flag 0, clear of any letter */

static const struct cod_flag help_flag = { .name = "help", .letter = 'h', .help = "show this help" };

const char *cod_flag_text(const struct cod_arguments *arguments, const char *name)
{
	return json_string_value(json_object_get(arguments->flags, name));
}

bool cod_flag_given(const struct cod_arguments *arguments, const char *name)
{
	return json_object_get(arguments->flags, name);
}

static size_t gather_flags(const struct cod_verb *verb, const struct cod_flag *flags[FLAGS_MAX])
{
	size_t count = 0;
	for (size_t i = 0; verb->more_flags && verb->more_flags(i); i++)
		flags[count++] = verb->more_flags(i);
	for (const struct cod_flag *flag = verb->flags; flag && flag->name; flag++)
		flags[count++] = flag;
	flags[count++] = &help_flag;
	return count;
}

static char *full_name(const struct cod_verb *verb)
{
	return cod_format("%s%s%s", program_invocation_short_name, verb->name ? " " : "", verb->name ?: "");
}

static void print_help(const struct cod_verb *verb)
{
	const struct cod_flag *flags[FLAGS_MAX];
	size_t count = gather_flags(verb, flags);
	cod_autofree char *name = full_name(verb);
	printf("Usage: %s [OPTION]...%s%s\n\n%s.\n\nOptions:\n", name, verb->usage ? " " : "", verb->usage ?: "",
	       verb->summary ?: "For cod's own use");
	for (size_t i = 0; i < count; i++) {
		const struct cod_flag *flag = flags[i];
		cod_autofree char *left = flag->letter ? cod_format("-%c, ", flag->letter) : cod_copy("    ");
		cod_append(&left, "--%s %s", flag->name, flag->value ?: "");
		printf("  %-28s %s", left, flag->help);
		if (flag->fallback)
			printf(" (default: %s)", flag->fallback);
		puts(flag->repeats ? " (may be repeated)" : "");
	}
	if (verb->examples)
		printf("\nExamples:\n%s", verb->examples);
}

static bool store_flag(json_t *given, const struct cod_flag *flag, const char *text, struct cod_error *err)
{
	json_t *value = flag->value ? json_string(text) : json_true();
	if (!value)
		return cod_fail_usage(err, "the value of --%s is not valid UTF-8", flag->name);
	if (!flag->repeats)
		return json_object_set_new(given, flag->name, value) == 0;
	if (!json_object_get(given, flag->name))
		json_object_set_new(given, flag->name, json_array());
	return json_array_append_new(json_object_get(given, flag->name), value) == 0;
}

static bool parse_flags(const struct cod_verb *verb, int argc, char **argv, json_t *given, struct cod_error *err)
{
	const struct cod_flag *flags[FLAGS_MAX];
	struct option options[FLAGS_MAX + 1] = { 0 };
	size_t count = gather_flags(verb, flags);
	cod_autofree char *letters = cod_copy(":");
	for (size_t i = 0; i < count; i++) {
		options[i] = (struct option){ flags[i]->name, flags[i]->value != NULL, NULL, FIRST_FLAG + (int)i };
		if (flags[i]->letter)
			cod_append(&letters, "%c%s", flags[i]->letter, flags[i]->value ? ":" : "");
	}

	optind = 0;
	for (int found; (found = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
		const char *word = argv[optind - 1];
		if (found == ':')
			return cod_fail_usage(err, "%s needs a value", word);
		if (found == '?' && optopt > 0 && optopt < FIRST_FLAG)
			return cod_fail_usage(err, "unknown option -%c", optopt);
		if (found == '?') /* without the value, which may be a secret */
			return cod_fail_usage(err, optopt ? "%.*s takes no value" : "unknown option %.*s",
			                      (int)strcspn(word, "="), word);
		for (size_t i = 0; i < count; i++)
			if ((found == options[i].val || found == flags[i]->letter) &&
			    !store_flag(given, flags[i], optarg, err))
				return false;
	}
	return true;
}

static bool parse(const struct cod_verb *verb, int argc, char **argv, struct cod_arguments *arguments,
                  struct cod_error *err)
{
	arguments->command = argv + argc;
	for (int i = 1; verb->takes_command && i < argc; i++) {
		if (cod_equal(argv[i], "--")) {
			arguments->command = argv + i + 1;
			argc = i;
		}
	}
	if (!parse_flags(verb, argc, argv, arguments->flags, err))
		return false;
	arguments->words = argv + optind;
	arguments->word_count = argc - optind;
	if (cod_flag_given(arguments, "help"))
		return true;
	if (arguments->word_count > verb->max_words)
		return cod_fail_usage(err, "did not expect '%s'", arguments->words[verb->max_words]);
	return arguments->word_count >= verb->min_words || cod_fail_usage(err, "expected %s", verb->usage);
}

static bool print_version(int argc, char **argv)
{
	return argc == 2 && cod_equal(argv[1], "--version") &&
	       printf("%s " COD_VERSION "\n", program_invocation_short_name) > 0;
}

int cod_cli_run(const struct cod_verb *verb, int argc, char **argv)
{
	if (print_version(argc, argv))
		return 0;
	json_auto_t *flags = json_object();
	struct cod_arguments arguments = { .flags = flags };
	struct cod_error err = { 0 };
	bool done = parse(verb, argc, argv, &arguments, &err);
	if (!done) {
		cod_autofree char *name = full_name(verb);
		cod_error_append(&err, "%s; see '%s --help'", verb->takes_command ? " (a command goes after --)" : "",
		                 name);
	} else if (cod_flag_given(&arguments, "help")) {
		print_help(verb);
	} else {
		cod_interrupt_catch();
		done = verb->run(&arguments, &err);
	}
	cod_progress_clear();
	if (done && fflush(stdout) != 0 && errno != EPIPE)
		done = cod_fail(&err, errno, "cannot write the result: %m");
	if (done)
		return arguments.exit_status;
	int status = cod_error_report(&err);
	return verb->failure_status ?: status;
}

int cod_cli_dispatch(const char *summary, const struct cod_verb *const *verbs, int argc, char **argv)
{
	const char *program = program_invocation_short_name;
	if (print_version(argc, argv))
		return 0;
	for (const struct cod_verb *const *verb = verbs; argc > 1 && *verb; verb++)
		if (cod_equal((*verb)->name, argv[1]))
			return cod_cli_run(*verb, argc - 1, argv + 1);

	bool asked = argc > 1 && cod_matches(argv[1], "--help|-h|help");
	if (argc > 1 && !asked) {
		cod_note("%s: unknown command '%s'; see '%s --help'", program, argv[1], program);
		return COD_EXIT_USAGE;
	}
	FILE *out = asked ? stdout : stderr;
	fprintf(out, "Usage: %s COMMAND [OPTION]...\n\n%s.\n\nCommands:\n", program, summary);
	for (; *verbs; verbs++)
		if ((*verbs)->summary)
			fprintf(out, "  %-10s %s\n", (*verbs)->name, (*verbs)->summary);
	fprintf(out, "\n'%s COMMAND --help' shows a command's options.\n", program);
	return asked ? 0 : COD_EXIT_USAGE;
}
