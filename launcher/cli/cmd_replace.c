#include "common/progress.h"
#include "launcher/cli/commands.h"
#include "launcher/ops/replace_node.h"

static bool replace(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_auto(cod_access, access);
	if (!cod_command_access(arguments, &access, err))
		return false;

	struct cod_replace_request request = {
		.target.name = arguments->word_count > 1 ? arguments->words[0] : NULL,
		.target.access = &access,
		.node = arguments->words[arguments->word_count - 1],
		.force = cod_flag_given(arguments, "force"),
		.waits = !cod_flag_given(arguments, "no-wait"),
	};
	cod_auto(cod_replacement, result);
	if (!cod_replace_node(&request, &result, err))
		return false;

	cod_progress_clear();
	if (cod_flag_given(arguments, "json"))
		cod_schema_print(&cod_replacement_schema, &result);
	else if (result.is_refilled)
		printf("Node %s (machine %s) has been replaced.\n", result.name, result.instance);
	else
		printf("Node %s (machine %s) has been removed. Group %s starts another when it needs one.\n",
		       result.name, result.instance, result.group);
	return true;
}

const struct cod_verb cod_replace_verb = {
	.name = "replace",
	.usage = "[NAME] NODE",
	.summary = "Remove a node's machine, with all that is on its own disks, and start a new one",
	.examples = "  cod replace compute-2\n",
	.flags = COD_FLAGS({ .name = "force", .help = "also replace a busy node, and requeue its jobs" },
	                   COD_FLAG_NO_WAIT, COD_FLAG_JSON),
	.min_words = 1,
	.max_words = 2,
	COD_TAKES_ACCESS_FLAGS,
	.run = replace,
};
