#include "head/slurm/config.h"

#include "cluster/protocol.h"
#include "cluster/site.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/file.h"
#include "discovery/host.h"
#include "head/slurm/accounting.h"
#include "head/slurm/confinement.h"
#include "head/slurm/controller.h"
#include "head/slurm/given.h"
#include "head/slurm/gpu_files.h"
#include "head/slurm/job_hooks.h"
#include "head/slurm/job_settings.h"
#include "head/slurm/partitions.h"
#include "head/slurm/saved_state.h"
#include "head/slurm/store.h"
#include "head/slurm/view.h"
#include "providers/provider.h"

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

static void append_resource_types(char **text, const json_t *spec)
{
	json_auto_t *types = json_pack("[s]", "gpu");
	cod_json_each (group, cod_spec_groups(spec)) {
		cod_json_each (gres, json_object_get(group, "gres")) {
			cod_autofree char *type = cod_copy(json_string_value(gres));
			type[strcspn(type, ":")] = '\0';
			if (!cod_json_contains(types, type))
				json_array_append_new(types, json_string(type));
		}
	}
	cod_autofree char *names = cod_json_join(types, ","), *accounted = cod_json_join(types, ",gres/");
	cod_append(text, "GresTypes=%s\n", names);
	if (cod_json_flag(spec, "accounting"))
		cod_append(text, "AccountingStorageTRES=gres/%s\n", accounted);
}

static char *own_settings(const json_t *spec, bool real_machines)
{
	/* slurmctld runs only on the host that is named, and an existing one keeps its name. */
	cod_autofree char *host = cod_host_name();
	cod_autofree char *controller =
		cod_json_flag(spec, COD_EXISTING) ? cod_format("%s(" COD_HEAD_NAME ")", host) : cod_copy(COD_HEAD_NAME);
	char *text = cod_format("ClusterName=%s\nSlurmctldHost=%s\n%s", cod_json_text(spec, "name"), controller,
	                        common_settings);
	/* cod-head gives up on a machine before Slurm does. */
	cod_append(&text, "SlurmdTimeout=%lld\nResumeTimeout=%lld\n",
	           (long long)cod_min(cod_max(300, 2 * cod_json_integer(spec, "lease")), SLURM_SECONDS_MAX),
	           (long long)cod_min(300 + 2 * cod_provider_boot_timeout_ms(spec) / COD_SECOND, SLURM_SECONDS_MAX));
	if (cod_spec_autoscales(spec))
		cod_append(&text, "# Slurm looks at a job that waits for machines only every 30 s, or when this ends.\n"
		                  "PrologSlurmctld=" PROLOG_PATH "\n");
	cod_confinement_add_settings(&text, spec, real_machines);
	cod_job_settings_add(&text, spec, real_machines);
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

/* Adds to the array @list those of the comma-separated @items that it lacks. */
static void add_items(json_t *list, const char *items)
{
	cod_autofree char *copy = cod_copy(items);
	for (char *rest = copy, *item; (item = strsep(&rest, ","));)
		if (*cod_trim(item) && !cod_json_contains(list, cod_trim(item)))
			json_array_append_new(list, json_string(cod_trim(item)));
}

/* Slurm reads only one line for a key, so the line has the @given items and then those of each line in @own. */
static void append_list(char **text, const char *key, const char *given, const struct cod_strings *own)
{
	json_auto_t *list = json_array();
	cod_autofree char *start = cod_format("%s=", key);
	add_items(list, given);
	for (size_t i = 0; i < own->count; i++)
		if (strncasecmp(own->items[i], start, strlen(start)) == 0)
			add_items(list, own->items[i] + strlen(start));
	cod_autofree char *value = cod_json_join(list, ",");
	append_setting(text, key, value);
}

/* A user's setting takes the place of cod's, or for a list comes before cod's items, as Slurm heeds the first. */
static void append_settings(char **text, const json_t *spec, bool real_machines)
{
	cod_autofree char *own_text = own_settings(spec, real_machines);
	cod_cleanup(cod_strings_free) struct cod_strings own = { 0 };
	for (char *rest = own_text, *line; (line = strsep(&rest, "\n"));)
		cod_strings_add(&own, line);

	json_auto_t *given = json_deep_copy(json_object_get(spec, "slurm")), *lists_written = json_array();
	/* These are in the included files. */
	for (const char *const *key = COD_ARGV("FirstJobId", "ReconfigFlags"); *key; key++)
		json_object_del(given, cod_slurm_given_key(given, *key) ?: *key);

	for (size_t i = 0; i < own.count; i++) {
		cod_autofree char *own_key = key_of(own.items[i]);
		bool stays = cod_slurm_setting_repeats(own_key) || cod_job_hooks_take_over(spec, own_key);
		const char *rival = stays ? NULL : cod_slurm_given_key(given, own_key);
		const char *key = rival ?: own_key;
		const char *value = rival ? cod_json_text(given, rival) : "";
		if (cod_json_contains(lists_written, own_key))
			continue;
		if (cod_slurm_setting_is_list(key, value)) {
			append_list(text, key, value, &own);
			json_array_append_new(lists_written, json_string(own_key));
		} else if (rival) {
			append_setting(text, rival, value);
		} else {
			cod_append(text, "%s\n", own.items[i]);
		}
		if (rival)
			json_object_del(given, rival);
	}
	const char *key;
	json_t *value;
	json_object_foreach (given, key, value)
		if (!cod_job_hooks_take_over(spec, key))
			append_setting(text, key, json_string_value(value));
}

char *cod_slurm_config(const json_t *spec, bool real_machines)
{
	char *text = cod_copy("# Written by cod-head at each boot; changes made here are lost.\n");
	append_settings(&text, spec, real_machines);
	cod_append(&text, "\n");
	cod_json_each (group, cod_spec_groups(spec)) {
		const char *name = cod_json_text(group, "name");
		cod_append(&text, "Nodeset=" COD_NODESET_PREFIX "%s Feature=%s\n", name, name);
	}
	cod_append(&text, "Include " COD_PARTITIONS_CONF "\nInclude " COD_JOB_IDS_CONF "\n");
	return text;
}

static bool put(const char *folder, const char *name, const char *text, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/%s", folder, name);
	return cod_file_put(path, text, 0644, err);
}

bool cod_slurm_write_side_files(const json_t *spec, bool real_machines, const char *folder, struct cod_error *err)
{
	/* Debian's plugstack.conf includes a pattern, which configless Slurm cannot pass on to the nodes. */
	return put(folder, "plugstack.conf", "", err) &&
	       cod_confinement_write_files(spec, real_machines, folder, err) &&
	       put(folder, "gres.conf", "# Each node lists its own devices.\nInclude " COD_GPUS_PATH "\n", err) &&
	       cod_site_place_files(json_object_get(spec, "slurm-file"), folder, err) &&
	       cod_job_hooks_write_files(spec, real_machines, folder, err);
}

bool cod_slurm_configure(const json_t *spec, bool real_machines, struct cod_error *err)
{
	cod_autofree char *text = cod_slurm_config(spec, real_machines);
	return cod_file_put(PROLOG_PATH, "#!/bin/sh\nexport PATH=/usr/sbin:/usr/bin\nexec cod-head prolog\n", 0755,
	                    err) &&
	       cod_slurm_store_make(err) && cod_gpu_files_begin(spec, err) && cod_job_settings_prepare_log(spec, err) &&
	       cod_slurm_write_side_files(spec, real_machines, COD_SLURM_FOLDER, err) &&
	       (!cod_json_flag(spec, "accounting") || cod_accounting_configure(spec, err)) &&
	       cod_controller_configure(spec, err) && put(COD_SLURM_FOLDER, "slurm.conf", text, err) &&
	       cod_partitions_configure(spec, err);
}
