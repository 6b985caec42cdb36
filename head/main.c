#include "head/client.h"
#include "head/cmd_check.h"
#include "head/cmd_configure.h"
#include "head/cmd_group.h"
#include "head/cmd_removal.h"
#include "head/cmd_slurmctld.h"
#include "head/head.h"

static bool serve(struct cod_arguments *arguments, struct cod_error *err)
{
	return cod_head_serve(cod_flag_given(arguments, "export-home"), err);
}

static const struct cod_verb serve_verb = {
	.name = "serve",
	.summary = "Admit machines, and keep Slurm's node records in step with them",
	.examples = "  cod-head serve --export-home\n",
	.flags = COD_FLAGS({ .name = "export-home", .help = "have nodes mount /home from this machine" }),
	.run = serve,
};

int main(int argc, char **argv)
{
	static const struct cod_verb *const verbs[] = { &serve_verb,
		                                        &cod_head_configure_verb,
		                                        &cod_head_warn_verb,
		                                        &cod_head_wind_down_verb,
		                                        &cod_head_status_verb,
		                                        &cod_head_mark_verb,
		                                        &cod_head_growth_verb,
		                                        &cod_head_token_verb,
		                                        &cod_head_prolog_verb,
		                                        &cod_head_reload_verb,
		                                        &cod_head_group_verb,
		                                        &cod_head_guard_verb,
		                                        &cod_head_evict_verb,
		                                        &cod_head_check_verb,
		                                        &cod_head_forgive_verb,
		                                        &cod_head_slurmctld_verb,
		                                        NULL };
	return cod_cli_dispatch("The daemon on the head of a cod cluster; cod-firstboot starts it", verbs, argc, argv);
}
