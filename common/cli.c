#include "common/cli_views.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/progress.h"

#include <ctype.h>
#include <getopt.h>
#include <signal.h>

#define SECRET_MAX (64 * COD_KIB)
#define FIRST_FLAG 1000 /* getopt's value for flag 0, clear of any letter */

#define FROM_FILE COD_FLAGS_MAX /* added to the value of a secret's flag, for its -file form */

static const struct cod_flag help_flag = { .name = "help", .letter = 'h', .help = "show this help" };

const char *cod_flag_text(const struct cod_arguments *arguments, const char *name)
{
	return json_string_value(json_object_get(arguments->flags, name));
}

bool cod_flag_given(const struct cod_arguments *arguments, const char *name)
{
	return json_object_get(arguments->flags, name);
}

size_t cod_verb_flags(const struct cod_verb *verb, const struct cod_flag *flags[COD_FLAGS_MAX], size_t *ret_own)
{
	size_t count = 0;
	for (const struct cod_flag *flag = verb->flags; flag && flag->name; flag++)
		flags[count++] = flag;
	flags[count++] = &help_flag;
	*ret_own = count;
	for (size_t i = 0; verb->more_flags && verb->more_flags(i); i++)
		flags[count++] = verb->more_flags(i);
	return count;
}

char *cod_flag_variable(const struct cod_flag *secret)
{
	char *name = cod_format("COD_%s", secret->name);
	for (char *at = name; *at; at++)
		*at = *at == '-' ? '_' : (char)toupper(*at);
	return name;
}

char *cod_verb_full_name(const struct cod_verb *verb)
{
	return cod_format("%s%s%s", program_invocation_short_name, verb->name ? " " : "", verb->name ?: "");
}

static void print_flag(const struct cod_flag *flag)
{
	cod_autofree char *left = flag->letter ? cod_format("-%c, ", flag->letter) : cod_copy("    ");
	cod_append(&left, "--%s %s", flag->name, flag->value ?: "");
	if (flag->heading)
		printf("\n%s:\n", flag->heading);
	printf("  %-34s %s", left, flag->help);
	if (flag->fallback)
		printf(" (default: %s)", flag->fallback);
	puts(flag->repeats ? " (may be repeated)" : "");
	if (flag->secret) {
		cod_autofree char *variable = cod_flag_variable(flag);
		printf("  %-34s or --%s-file FILE, or $%s\n", "", flag->name, variable);
	}
	if (flag->aliases) {
		cod_autofree char *aliases = cod_strings_join(flag->aliases, ", --");
		printf("  %-34s or --%s\n", "", aliases);
	}
}

void cod_verb_show_flags(const struct cod_verb *verb, void (*show)(const struct cod_flag *flag))
{
	const struct cod_flag *flags[COD_FLAGS_MAX];
	size_t own, count = cod_verb_flags(verb, flags, &own), plain = own;
	if (verb->more_flags_note)
		count = own;
	for (; plain < count && !flags[plain]->heading; plain++)
		show(flags[plain]);
	for (size_t i = 0; i < count; i++)
		if (i < own || i >= plain)
			show(flags[i]);
}

static void print_help(const struct cod_verb *verb)
{
	cod_autofree char *name = cod_verb_full_name(verb);
	printf("Usage: %s [OPTION]...%s%s\n\n%s.\n\nOptions:\n", name, verb->usage ? " " : "", verb->usage ?: "",
	       verb->summary ?: "For cod's own use");
	cod_verb_show_flags(verb, print_flag);
	if (verb->more_flags_note)
		printf("\n%s.\n", verb->more_flags_note);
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

bool cod_secret_read(const char *path, char **ret_secret, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes file = { 0 };
	if (!cod_file_read(path, SECRET_MAX, &file, err))
		return cod_fail_usage(err, "%s", err->message);
	if (strlen(file.data) != file.size)
		return cod_fail_usage(err, "%s is in UTF-16, or is not text; save it as UTF-8", path);
	const char *secret = cod_trim(file.data + (cod_after(file.data, "\xef\xbb\xbf") ? 3 : 0));
	if (strpbrk(secret, "\r\n"))
		return cod_fail_usage(err, "%s has several lines; leave only the secret in it", path);
	*ret_secret = cod_copy(secret);
	return true;
}

static bool store_secret_from_file(json_t *given, const struct cod_flag *flag, const char *path, struct cod_error *err)
{
	cod_autofree char *secret = NULL;
	if (!cod_secret_read(path, &secret, err))
		return cod_fail_within(err, "--%s-file", flag->name);
	return store_flag(given, flag, secret, err);
}

static bool store_found(json_t *given, const struct cod_flag *flag, bool from_file, struct cod_error *err)
{
	bool stored =
		from_file ? store_secret_from_file(given, flag, optarg, err) : store_flag(given, flag, optarg, err);
	if (flag->secret && !from_file)
		memset(optarg, '*', strlen(optarg));
	return stored;
}

static bool parse_flags(const struct cod_verb *verb, int argc, char **argv, json_t *given, struct cod_error *err)
{
	const struct cod_flag *flags[COD_FLAGS_MAX];
	struct option options[2 * COD_FLAGS_MAX] = { 0 }, *option = options;
	size_t own, count = cod_verb_flags(verb, flags, &own);
	cod_autofree char *letters = cod_copy(":");
	cod_cleanup(cod_strings_free) struct cod_strings file_forms = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct cod_flag *flag = flags[i];
		*option++ = (struct option){ flag->name, flag->value != NULL, NULL, FIRST_FLAG + (int)i };
		for (const char *const *alias = flag->aliases; alias && *alias; alias++)
			*option++ = (struct option){ *alias, flag->value != NULL, NULL, FIRST_FLAG + (int)i };
		if (flag->letter)
			cod_append(&letters, "%c%s", flag->letter, flag->value ? ":" : "");
		if (!flag->secret)
			continue;
		cod_strings_addf(&file_forms, "%s-file", flag->name);
		*option++ = (struct option){ file_forms.items[file_forms.count - 1], true, NULL,
			                     FIRST_FLAG + FROM_FILE + (int)i };
		cod_autofree char *variable = cod_flag_variable(flag);
		const char *inherited = getenv(variable);
		if (inherited && *inherited && !store_flag(given, flag, inherited, err))
			return false;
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
		for (int i = 0; i < (int)count; i++) {
			bool from_file = found == FIRST_FLAG + FROM_FILE + i;
			if ((from_file || found == FIRST_FLAG + i || found == flags[i]->letter) &&
			    !store_found(given, flags[i], from_file, err))
				return false;
		}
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

bool cod_cli_describe(const struct cod_verb *const *verbs, int argc, char **argv)
{
	if (argc == 2 && cod_equal(argv[1], "--manual"))
		cod_cli_print_manual(verbs);
	else if (argc > 2 && cod_equal(argv[1], "--complete"))
		cod_cli_print_completions(verbs, argv + 2, argc - 3);
	else
		return print_version(argc, argv);
	return true;
}

int cod_cli_run(const struct cod_verb *verb, int argc, char **argv)
{
	const struct cod_verb *const only[] = { verb, NULL };
	if (verb->name ? print_version(argc, argv) : cod_cli_describe(only, argc, argv))
		return 0;
	json_auto_t *flags = json_object();
	struct cod_arguments arguments = { .flags = flags };
	struct cod_error err = { 0 };
	bool done = parse(verb, argc, argv, &arguments, &err);
	if (!done) {
		cod_autofree char *name = cod_verb_full_name(verb);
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
		done = cod_fail_errno(&err, "cannot write the result: %m");
	if (done)
		return arguments.exit_status;
	int status = cod_error_report(&err);
	return verb->failure_status ?: status;
}

int cod_cli_dispatch(const char *summary, const struct cod_verb *const *verbs, int argc, char **argv)
{
	const char *program = program_invocation_short_name;
	if (cod_cli_describe(verbs, argc, argv))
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
	fprintf(out, "\n'%s COMMAND --help' shows a command's options and examples, and '%s --version' the version.\n",
	        program, program);
	return asked ? 0 : COD_EXIT_USAGE;
}
