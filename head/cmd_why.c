/* What a user's `cod why` runs on the head. */
#include "head/cmd_why.h"

#include "head/api/table.h"
#include "head/api/why.h"

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_auto(cod_why, why);
	if (!cod_head_api_call(&cod_route_why, &(struct cod_why_request){ arguments->words[0] }, &why, err))
		return false;

	cod_why_print(&why, cod_flag_given(arguments, "json"));
	return true;
}

const struct cod_verb cod_head_why_verb = {
	.name = "why",
	.usage = "JOB",
	.summary = "Say why a job is waiting; any user may run this",
	.examples = "  cod-head why 12\n",
	.flags = COD_FLAGS(COD_FLAG_JSON),
	.min_words = 1,
	.max_words = 1,
	.run = run,
};
