/* What the parser shares with the other views of a program's tables: its man page and its completions. */
#pragma once

#include "common/cli.h"

#define COD_FLAGS_MAX 200

/* Those of @verb->more_flags come last; the count of the others goes to @ret_own. */
size_t cod_verb_flags(const struct cod_verb *verb, const struct cod_flag *flags[COD_FLAGS_MAX], size_t *ret_own);
/* Calls @show for the flags that the help lists, in its order. */
void cod_verb_show_flags(const struct cod_verb *verb, void (*show)(const struct cod_flag *flag));
/* The program's name, and then the verb's. */
char *cod_verb_full_name(const struct cod_verb *verb);
/* The environment variable that may hold @secret. */
char *cod_flag_variable(const struct cod_flag *secret);

/* Fills in @arguments for the verb that it names. */
bool cod_cli_parse(int argc, char **argv, struct cod_arguments *arguments, struct cod_error *err);

/* Prints @markup as it is, and @text with whatever roff would act on escaped. */
void cod_roff_print(const char *markup, const char *text);
/* One tagged paragraph: a flag, or with @as_key a key of an INI file. */
void cod_roff_print_flag(const struct cod_flag *flag, bool as_key);
/* The sections of a man page that list the verbs and their flags. */
void cod_cli_print_manual(const struct cod_verb *const *verbs);

/*
 * Says what may stand at @words[@at], after the words before it; the shell picks those that start as it does. The first
 * line is what the help calls the value that is wanted there, if any, and then its flag. Each further line is a word.
 */
void cod_cli_print_completions(const struct cod_verb *const *verbs, char **words, int at);
