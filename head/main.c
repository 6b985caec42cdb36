#include "head/cmd_backup.h"
#include "head/cmd_call.h"
#include "head/cmd_chores.h"
#include "head/cmd_configure.h"
#include "head/cmd_directory.h"
#include "head/cmd_disk_quota.h"
#include "head/cmd_group.h"
#include "head/cmd_guard.h"
#include "head/cmd_inherit.h"
#include "head/cmd_mail.h"
#include "head/cmd_projects.h"
#include "head/cmd_routes.h"
#include "head/cmd_slurmctld.h"
#include "head/cmd_why.h"
#include "head/head.h"

static bool serve(struct cod_arguments *arguments, struct cod_error *err)
{
	return cod_head_serve(cod_flag_given(arguments, "export-home"), err);
}

static const struct cod_verb serve_verb = {
	.name = "serve",
	.summary = "Run the daemon that admits machines and keeps Slurm's nodes in sync with them",
	.examples = "  cod-head serve --export-home\n",
	.flags = COD_FLAGS({ .name = "export-home", .help = "export /home over NFS, and have the nodes mount it" }),
	.run = serve,
};

static const struct cod_verb *const own_verbs[] = {
	&serve_verb,           &cod_head_call_verb,       &cod_head_configure_verb, &cod_head_group_verb,
	&cod_head_guard_verb,  &cod_head_inherit_verb,    &cod_head_slurmctld_verb, &cod_head_backup_verb,
	&cod_head_chores_verb, &cod_head_projects_verb,   &cod_head_directory_verb, &cod_head_disk_quota_verb,
	&cod_head_mail_verb,   &cod_head_test_alert_verb, &cod_head_why_verb,
};

int main(int argc, char **argv)
{
	size_t route_count = 0;
	while (cod_head_route_verb(route_count))
		route_count++;

	const struct cod_verb *verbs[COD_COUNT(own_verbs) + route_count + 1];
	memcpy((void *)verbs, (const void *)own_verbs, sizeof(own_verbs));
	for (size_t i = 0; i <= route_count; i++)
		verbs[COD_COUNT(own_verbs) + i] = cod_head_route_verb(i);

	return cod_cli_dispatch("The daemon on the head of a cod cluster; cod-firstboot starts it", verbs, argc, argv);
}
