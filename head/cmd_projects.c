#include "head/cmd_projects.h"

#include "head/setup/projects.h"

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	(void)arguments;
	return cod_head_projects_boot(err);
}

const struct cod_verb cod_head_projects_verb = {
	.name = "projects",
	.summary = "Give the projects their gids, groups and folders; the head runs this as it boots",
	.examples = "  cod-head projects\n",
	.run = run,
};
