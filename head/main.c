#include "head/client.h"
#include "head/head.h"
#include "head/slurm/config.h"

static bool serve(struct cod_arguments *arguments, struct cod_error *err)
{
	(void)arguments;
	return cod_head_serve(err);
}

static bool configure(struct cod_arguments *arguments, struct cod_error *err)
{
	(void)arguments;
	cod_cleanup(cod_node_config_free) struct cod_node_config config = { 0 };
	return cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err) && cod_slurm_configure(config.spec, err);
}

static const struct cod_verb serve_verb = {
	.name = "serve",
	.summary = "Admit machines, and keep Slurm's node records in step with them",
	.run = serve,
};

static const struct cod_verb configure_verb = {
	.name = "configure",
	.summary = "Write Slurm's configuration",
	.run = configure,
};

int main(int argc, char **argv)
{
	static const struct cod_verb *const verbs[] = { &serve_verb, &configure_verb, &cod_head_status_verb,
		                                        &cod_head_mark_verb, NULL };
	return cod_cli_dispatch("The daemon on the head of a cod cluster; cod-firstboot starts it", verbs, argc, argv);
}
