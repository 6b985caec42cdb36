#include "common/cli_views.h"

#include <ctype.h>

struct completions {
	char *wanted; /* a value's name in the help */
	struct cod_strings words;
};

/* The flag that @word names, if the next word is its value. */
static const struct cod_flag *flag_before_value(const struct cod_verb *verb, const char *word)
{
	static const struct cod_flag file_form = { .name = "", .value = "FILE" };
	const struct cod_flag *flags[COD_FLAGS_MAX];
	const char *name = cod_after(word, "--") ?: "";
	size_t own;
	size_t count = cod_verb_flags(verb, flags, &own);
	for (size_t i = 0; i < count; i++) {
		const struct cod_flag *flag = flags[i];
		bool named = cod_equal(name, flag->name) ||
		             (flag->letter && cod_equal(word, (char[]){ '-', flag->letter, '\0' }));
		for (const char *const *alias = flag->aliases; alias && *alias; alias++)
			named |= cod_equal(name, *alias);
		if (named)
			return flag->value ? flag : NULL;
		if (flag->secret && cod_equal(cod_after(name, flag->name) ?: "", "-file"))
			return &file_form;
	}
	return NULL;
}

static void add_flags(const struct cod_verb *verb, struct completions *found)
{
	const struct cod_flag *flags[COD_FLAGS_MAX];
	size_t own;
	size_t count = cod_verb_flags(verb, flags, &own);
	for (size_t i = 0; i < count; i++) {
		cod_strings_addf(&found->words, "--%s", flags[i]->name);
		if (flags[i]->secret)
			cod_strings_addf(&found->words, "--%s-file", flags[i]->name);
	}
}

/* A usage is forms with " | " between them. In a form, capitals name a value, and "a|b" is either word. */
static void add_from_usage(const char *usage, const struct cod_strings *typed, struct completions *found)
{
	cod_autostrings struct cod_strings parts = { 0 };
	cod_strings_split(&parts, usage, " [].");

	size_t place = 0;
	bool fits = true;
	for (const char *const *part = cod_strings_argv(&parts); *part; part++) {
		if (cod_equal(*part, "|")) {
			place = 0;
			fits = true;
			continue;
		}
		bool is_value = isupper(**part);
		fits &= **part != '-' && place <= typed->count;
		if (fits && place < typed->count)
			fits = is_value || cod_matches(typed->items[place], *part);
		else if (fits && !is_value)
			cod_strings_split(&found->words, *part, "|");
		else if (fits && !found->wanted)
			found->wanted = cod_copy(*part);
		place++;
	}
}

static void complete_verb(const struct cod_verb *verb, char **words, int at, struct completions *found)
{
	cod_autostrings struct cod_strings typed = { 0 };
	for (int i = 0; i < at; i++) {
		if (cod_equal(words[i], "--"))
			return;
		const struct cod_flag *flag = flag_before_value(verb, words[i]);
		if (flag)
			i++; /* past its value */
		if (flag && i == at) {
			found->wanted = cod_format("%s %s", flag->value, flag->name);
			return;
		}
		if (!flag && *words[i] != '-')
			cod_strings_add(&typed, words[i]);
	}
	if (*words[at] == '-')
		add_flags(verb, found);
	else
		add_from_usage(verb->usage ?: "", &typed, found);
}

void cod_cli_print_completions(const struct cod_verb *const *verbs, char **words, int at)
{
	struct completions found = { 0 };
	if (at == 0 && *words[at] == '-')
		cod_strings_add(&found.words, "--help", "--version");
	for (; *verbs; verbs++) {
		/* A name may have several words, or none. */
		cod_autostrings struct cod_strings name = { 0 };
		cod_strings_split(&name, (*verbs)->name ?: "", " ");

		int same = 0;
		int length = (int)name.count;
		while (same < at && same < length && cod_equal(words[same], name.items[same]))
			same++;
		if (same == length)
			complete_verb(*verbs, words + same, at - same, &found);
		else if (same == at && (*verbs)->summary)
			cod_strings_add(&found.words, name.items[same]);
	}

	puts(found.wanted ?: "");
	for (size_t i = 0; i < found.words.count; i++)
		puts(found.words.items[i]);
	free(found.wanted);
	cod_strings_free(&found.words);
}
