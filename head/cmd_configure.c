#include "head/cmd_configure.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "cluster/spec.h"
#include "common/log.h"
#include "head/reconfigure.h"
#include "head/slurm/config.h"
#include "head/slurm/controller.h"
#include "head/slurm/trial.h"

static bool try_input(bool real_machines, struct cod_error *err)
{
	json_auto_t *spec = NULL;
	return cod_spec_read_input(&spec, err) && cod_spec_complete(spec, err) &&
	       cod_slurm_try_config(spec, real_machines, err);
}

static bool configure(struct cod_arguments *arguments, struct cod_error *err)
{
	bool real_machines = cod_flag_given(arguments, "real-machines"), live = cod_flag_given(arguments, "live");
	if (cod_flag_given(arguments, "try"))
		return try_input(real_machines, err);
	cod_cleanup(cod_node_config_free) struct cod_node_config config = { 0 };
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;
	bool is_users_own =
		json_object_size(json_object_get(config.spec, "slurm")) || json_object_get(config.spec, "slurm-file");
	if (!cod_slurm_configure(config.spec, real_machines, err))
		return false;
	if (live)
		return cod_reconfigure(config.spec, real_machines, err);
	if (is_users_own && !cod_slurm_try_config(config.spec, real_machines, err))
		return false;

	/* An existing machine's /home is not cod's to write in. */
	if (!cod_json_flag(config.spec, COD_EXISTING) && !cod_controller_mark_home(err))
		cod_log("%s", err->message);
	return cod_reconfigure_note_loaded(config.spec, real_machines, err);
}

const struct cod_verb cod_head_configure_verb = {
	.name = "configure",
	.summary = "Write Slurm's configuration, and try it if the user has added to it",
	.examples = "  cod-head configure --real-machines --live\n",
	.flags = COD_FLAGS(
		{ .name = "real-machines", .help = "nodes have their own kernel, so cgroups can confine jobs" },
		{ .name = "try", .help = "only try the one for the spec on standard input" },
		{ .name = "live", .help = "have the running Slurm read it" }),
	.run = configure,
};
