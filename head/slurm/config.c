#include "head/slurm/config.h"

#include "cluster/protocol.h"
#include "cluster/slurm_settings.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/file.h"
#include "head/slurm/accounting.h"
#include "head/slurm/confinement.h"
#include "head/slurm/controller.h"
#include "head/slurm/epilog.h"
#include "head/slurm/given.h"
#include "head/slurm/gpu_files.h"
#include "head/slurm/job_hooks.h"
#include "head/slurm/job_mail.h"
#include "head/slurm/job_settings.h"
#include "head/slurm/job_submit.h"
#include "head/slurm/partitions.h"
#include "head/slurm/saved_state.h"
#include "head/slurm/store.h"
#include "head/slurm/view.h"
#include "providers/group_provider.h"
#include "system/host.h"

#define PROLOG_PATH COD_SLURM_FOLDER "/cod-prolog"
#define SLURM_SECONDS_MAX 65533

static const char common_settings[] =
	"SlurmUser=slurm\n"
	"StateSaveLocation=" COD_SLURMCTLD_STATE "\n"
	"SlurmdSpoolDir=/var/lib/slurm/slurmd\n"
	"SlurmctldPidFile=/run/slurmctld/slurmctld.pid\n"
	"SlurmdPidFile=/run/slurm/slurmd.pid\n"
	"\n"
	"SelectType=select/cons_tres\n"
	"SelectTypeParameters=CR_Core_Memory\n"
	"# Holds until a machine has been measured; cod-head then gives its partition the real share.\n"
	"DefMemPerCPU=256\n"
	"SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=2\n"
	"\n"
	"# cod-head makes and deletes the node records as machines come and go.\n"
	"MaxNodeCount=65536\n"
	"SlurmctldParameters=enable_configless,idle_on_node_suspend,power_save_interval=1\n"
	"SlurmdParameters=config_overrides\n"
	"ReturnToService=2\n"
	"RebootProgram=" COD_REBOOT_PROGRAM "\n"
	"# The included files change without a reconfigure, in ways that only slurmctld needs to know of.\n"
	"DebugFlags=NO_CONF_HASH\n"
	"# CLOUD records hang slurmctld unless power saving is on, but Slurm is never the one to switch a node off.\n"
	"ResumeProgram=/bin/true\n"
	"SuspendProgram=/bin/true\n"
	"SuspendTime=31536000\n"
	"SuspendTimeout=2\n"
	"ResumeRate=0\n";

static void append_resource_types(char **text, const struct cod_spec *spec)
{
	cod_autostrings struct cod_strings types = { 0 };
	cod_strings_add(&types, "gpu");
	cod_each (group, spec->groups) {
		cod_each (gres, group->gres) {
			cod_autofree char *type = cod_copy(*gres);
			type[strcspn(type, ":")] = '\0';
			cod_strings_add_once(&types, type);
		}
	}

	cod_autofree char *names = cod_strings_join(cod_strings_argv(&types), ",");
	cod_autofree char *accounted = cod_strings_join(cod_strings_argv(&types), ",gres/");
	cod_append(text, "GresTypes=%s\n", names);
	if (spec->accounting)
		cod_append(text, "AccountingStorageTRES=gres/%s\n", accounted);
}

static char *own_settings(const struct cod_spec *spec, bool real_machines)
{
	/* slurmctld runs only on the host that is named, and an existing one keeps its name. */
	cod_autofree char *host = cod_host_name();
	cod_autofree char *controller =
		spec->derived.head_is_existing ? cod_format("%s(" COD_HEAD_NAME ")", host) : cod_copy(COD_HEAD_NAME);
	char *text = cod_format("ClusterName=%s\nSlurmctldHost=%s\n%s", spec->name, controller, common_settings);

	/* cod-head gives up on a machine before Slurm does. */
	cod_append(&text, "SlurmdTimeout=%lld\nResumeTimeout=%lld\n",
	           (long long)cod_min(cod_max(300, 2 * spec->lease_s), SLURM_SECONDS_MAX),
	           (long long)cod_min(300 + 2 * cod_provider_boot_timeout_ms(spec) / COD_SECOND, SLURM_SECONDS_MAX));
	if (cod_spec_autoscales(spec))
		cod_append(&text, "# Slurm looks at a job that waits for machines only every 30 s, or when this ends.\n"
		                  "PrologSlurmctld=" PROLOG_PATH "\n");

	if (cod_spec_preempts(spec))
		cod_append(&text, "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n");

	cod_confinement_add_settings(&text, real_machines);
	cod_job_settings_add(&text, spec);
	append_resource_types(&text, spec);
	return text;
}

static void append_setting(char **text, const char *key, const char *value)
{
	const char *quote = strchr(value, ' ') ? "\"" : ""; /* else the rest would be further settings */
	cod_append(text, "%s=%s%s%s\n", key, quote, value, quote);
}

/* What comes before the "=" of a line. */
static char *key_of(const char *line)
{
	return cod_format("%.*s", (int)strcspn(line, "="), line);
}

/* Adds to @list those of the comma-separated @items that it lacks. */
static void add_items(struct cod_strings *list, const char *items)
{
	cod_autofree char *copy = cod_copy(items);
	for (char *rest = copy, *item; (item = strsep(&rest, ","));)
		if (*cod_trim(item))
			cod_strings_add_once(list, cod_trim(item));
}

/* Slurm reads only one line for a key, so the line has the @given items and then those of each line in @own. */
static void append_list(char **text, const char *key, const char *given, const struct cod_strings *own)
{
	cod_autostrings struct cod_strings list = { 0 };
	cod_autofree char *start = cod_format("%s=", key);
	add_items(&list, given);
	cod_each (line, *own)
		if (strncasecmp(*line, start, strlen(start)) == 0)
			add_items(&list, *line + strlen(start));

	cod_autofree char *value = cod_strings_join(cod_strings_argv(&list), ",");
	append_setting(text, key, value);
}

/* Takes out of @given the setting that stands for cod's @own_key, if it has one. */
static void drop_given(struct cod_pairs *given, const char *own_key)
{
	cod_autofree char *key = cod_copy(cod_slurm_given_key(given, own_key) ?: own_key);
	cod_pairs_set(given, key, NULL);
}

/* A user's setting takes the place of cod's, or for a list comes before cod's items, as Slurm heeds the first. */
static void append_settings(char **text, const struct cod_spec *spec, bool real_machines)
{
	cod_autofree char *own_text = own_settings(spec, real_machines);
	cod_autostrings struct cod_strings own = { 0 };
	for (char *rest = own_text, *line; (line = strsep(&rest, "\n"));)
		cod_strings_add(&own, line);

	/* These are in the included files. */
	cod_autopairs struct cod_pairs given = { 0 };
	cod_pairs_update(&given, &spec->slurm);
	drop_given(&given, "FirstJobId");
	drop_given(&given, "ReconfigFlags");

	cod_autostrings struct cod_strings lists_written = { 0 };
	cod_each (line, own) {
		cod_autofree char *own_key = key_of(*line);
		if (cod_strings_contain(&lists_written, own_key))
			continue;

		bool stays = cod_slurm_setting_repeats(own_key) || cod_job_hooks_take_over(spec, own_key);
		const char *rival = stays ? NULL : cod_slurm_given_key(&given, own_key);
		const char *key = rival ?: own_key;
		const char *value = rival ? cod_pairs_get(&given, rival) : "";
		if (cod_slurm_setting_is_list(key, value)) {
			append_list(text, key, value, &own);
			cod_strings_add(&lists_written, own_key);
		} else if (rival) {
			append_setting(text, rival, value);
		} else {
			cod_append(text, "%s\n", *line);
		}
		if (rival)
			drop_given(&given, own_key);
	}

	cod_each (setting, given)
		if (!cod_job_hooks_take_over(spec, setting->key))
			append_setting(text, setting->key, setting->value);
}

char *cod_slurm_config(const struct cod_spec *spec, bool real_machines)
{
	char *text = cod_copy("# Written by cod-head at each boot; changes made here are lost.\n");
	if (cod_epilog_goes_first(spec))
		append_setting(&text, "Epilog", COD_EPILOG);
	append_settings(&text, spec, real_machines);
	if (!cod_epilog_goes_first(spec))
		append_setting(&text, "Epilog", COD_EPILOG);
	cod_append(&text, "\n");
	cod_each (group, spec->groups)
		cod_append(&text, "Nodeset=" COD_NODESET_PREFIX "%s Feature=%s\n", group->name, group->name);
	cod_append(&text, "Include " COD_PARTITIONS_CONF "\nInclude " COD_JOB_IDS_CONF "\n");
	return text;
}

static bool put(const char *folder, const char *name, const char *text, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/%s", folder, name);
	return cod_file_put(path, text, 0644, err);
}

bool cod_slurm_write_side_files(const struct cod_spec *spec, bool real_machines, const char *folder,
                                struct cod_error *err)
{
	/* Debian's plugstack.conf includes a pattern, which configless Slurm cannot pass on to the nodes. */
	if (!put(folder, "plugstack.conf", "", err))
		return false;

	if (!cod_confinement_write_files(spec, real_machines, folder, err))
		return false;

	if (!put(folder, "gres.conf", "# Each node lists its own devices.\nInclude " COD_GPUS_PATH "\n", err))
		return false;

	if (!cod_embedded_files_place(&spec->slurm_files, folder, err))
		return false;

	if (!cod_epilog_write(spec, folder, err))
		return false;

	if (!cod_job_submit_write_script(spec, folder, err))
		return false;

	return cod_job_hooks_write_files(spec, real_machines, folder, err);
}

bool cod_slurm_configure(const struct cod_spec *spec, bool real_machines, struct cod_error *err)
{
	if (!cod_file_put(PROLOG_PATH, "#!/bin/sh\nexport PATH=/usr/sbin:/usr/bin\nexec cod-head prolog\n", 0755, err))
		return false;

	if (!cod_slurm_store_make(err))
		return false;

	if (!cod_gpu_files_begin(spec, err))
		return false;

	if (!cod_job_settings_prepare_log(spec, err))
		return false;

	if (!cod_job_mail_prepare(spec, err))
		return false;

	if (!cod_slurm_write_side_files(spec, real_machines, COD_SLURM_FOLDER, err))
		return false;

	if (spec->accounting && !cod_accounting_configure(spec, err))
		return false;

	if (!cod_controller_configure(spec, err))
		return false;

	cod_autofree char *text = cod_slurm_config(spec, real_machines);
	if (!put(COD_SLURM_FOLDER, "slurm.conf", text, err))
		return false;

	return cod_partitions_configure(spec, err);
}
