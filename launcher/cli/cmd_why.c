#include "launcher/cli/commands.h"
#include "launcher/ops/why.h"

static bool explain(struct cod_arguments *arguments, struct cod_error *err)
{
	struct cod_target target;
	cod_auto(cod_access, access);
	if (!cod_command_target(arguments, &access, &target, err))
		return false;
	if (arguments->word_count == 1)
		target.name = NULL;

	cod_auto(cod_why, why);
	if (!cod_why_ask(&target, arguments->words[arguments->word_count - 1], &why, err))
		return false;

	cod_why_print(&why, cod_flag_given(arguments, "json"));
	return true;
}

const struct cod_verb cod_why_verb = {
	.name = "why",
	.usage = "[NAME] JOB",
	.summary = "Say in a sentence why a job is waiting",
	.examples = "  cod why 12\n"
		    "  cod why lab 12_3 --json\n",
	.flags = COD_FLAGS(COD_FLAG_JSON),
	.min_words = 1,
	.max_words = 2,
	COD_TAKES_ACCESS_FLAGS,
	.run = explain,
};
