#include "head/cmd_configure.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "common/log.h"
#include "head/cmd_call.h"
#include "head/disks/quotas.h"
#include "head/reconfigure.h"
#include "head/slurm/config.h"
#include "head/slurm/controller.h"
#include "head/slurm/trial.h"

static bool try_input(bool real_machines, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes input = { 0 };
	if (!cod_head_read_input(&input, err))
		return false;

	cod_autospec struct cod_spec *spec = cod_new(1, sizeof(*spec));
	if (!cod_schema_parse(&cod_spec_schema, input.data, input.size, spec, err))
		return false;

	return cod_slurm_try_config(spec, real_machines, err);
}

static bool configure_at_boot(bool real_machines, struct cod_error *err)
{
	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;

	const struct cod_spec *spec = config.spec;
	if (!cod_slurm_configure(spec, real_machines, err))
		return false;

	bool is_users_own = spec->slurm.count > 0 || spec->slurm_files.count > 0;
	cod_each_spec_partition (partition, spec)
		is_users_own |= partition.policy->slurm.count > 0;
	if (is_users_own && !cod_slurm_try_config(spec, real_machines, err))
		return false;

	/* An existing machine's /home is not cod's to write in. */
	if (!spec->derived.head_is_existing && !cod_controller_mark_home(err))
		cod_log("%s", err->message);

	/* No job has started yet, and the launch is about to ask whether the quotas hold. */
	if (!cod_disk_quotas_follow(spec, COD_DISK_QUOTAS_BRIEF_MS, NULL, err))
		cod_log("%s", err->message);
	return cod_reconfigure_note_loaded(spec, real_machines, err);
}

static bool configure(struct cod_arguments *arguments, struct cod_error *err)
{
	bool real_machines = cod_flag_given(arguments, "real-machines");
	if (cod_flag_given(arguments, "try"))
		return try_input(real_machines, err);
	if (cod_flag_given(arguments, "live"))
		return cod_reconfigure(real_machines, err);
	return configure_at_boot(real_machines, err);
}

const struct cod_verb cod_head_configure_verb = {
	.name = "configure",
	.summary = "Write Slurm's configuration, and test it if it has settings from the user",
	.examples = "  cod-head configure --real-machines --live\n",
	.flags = COD_FLAGS({ .name = "real-machines",
	                     .help = "confine jobs with cgroups, which needs nodes that have their own kernel" },
	                   { .name = "try",
	                     .help = "only test the Slurm configuration for the cluster settings on standard input" },
	                   { .name = "live", .help = "make the running Slurm daemons reload the configuration" }),
	.run = configure,
};
