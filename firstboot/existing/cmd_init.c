/* cod-firstboot init: makes a machine that already runs a cluster's head. */
#include "cluster/disk_quotas.h"
#include "cluster/head_api.h"
#include "cluster/layers.h"
#include "cluster/slurm_version.h"
#include "common/process.h"
#include "common/progress.h"
#include "discovery/mdns.h"
#include "firstboot/commands.h"
#include "firstboot/existing/existing.h"
#include "firstboot/existing/init_spec.h"
#include "system/host.h"

#include <pwd.h>

static bool check_programs(struct cod_error *err)
{
	if (!cod_process_need("cod-head", "cod-node", err))
		return false;
	if (!cod_process_need("slurmctld", "slurmctld", err))
		return false;
	if (!cod_process_need("scontrol", "slurm-client", err))
		return false;
	if (!cod_process_need("munged", "munge", err))
		return false;

	cod_autofree char *version = NULL;
	return cod_slurm_version_here(&version, err);
}

static bool check_machine(const struct cod_spec *spec, struct cod_error *err)
{
	if (spec->derived.exports_home && !cod_host_has_systemd())
		return cod_fail_usage(err, "--export-home needs systemd, to run the NFS server");
	if (!check_programs(err))
		return false;
	if (spec->derived.exports_home && !cod_process_need("exportfs", "nfs-kernel-server", err))
		return false;

	if (!spec->accounting)
		return true;
	if (!cod_process_need("slurmdbd", "slurmdbd", err))
		return false;
	return cod_process_need("mariadbd", "mariadb-server", err);
}

static void warn_of_spec(struct cod_existing *existing, const struct cod_spec *spec)
{
	cod_autofree char *absent = NULL;
	cod_each (user, spec->users)
		if (!getpwnam(user->name))
			cod_append_item(&absent, ", ", user->name);
	if (absent)
		cod_existing_warn(existing,
		                  "cod creates no users on existing machines, and this one lacks %s; their settings "
		                  "apply once you add them",
		                  absent);

	if (spec->projects.count > 0)
		cod_existing_warn(existing,
		                  "cod creates no groups or folders on existing machines, so [project] has no "
		                  "effect; use your own Unix groups");

	cod_autofree char *gap = cod_disk_quotas_explain_gap(spec, COD_HOME_FOLDER_ONLY);
	if (gap)
		cod_existing_warn(existing,
		                  "cod enforces no disk quotas on existing machines; use your own file system's");

	if (!cod_host_has_cgroups())
		cod_existing_warn(existing, "this machine lacks cgroup v2's controllers, so Slurm will not, on any "
		                            "node, confine jobs to their CPUs and memory");
}

static bool make_seed(struct cod_existing *existing, const struct cod_spec *spec, struct cod_error *err)
{
	cod_autofree char *token = NULL;
	cod_autofree char *tls_key = NULL;
	if (!cod_token_create(&token, &tls_key, err))
		return false;

	/* cod-head's own Avahi would take queries away from a running daemon, which then announces it instead. */
	enum cod_discovery_method discovery = cod_mdns_daemon_runs() ? COD_DISCOVERY_STATIC : COD_DISCOVERY_MDNS;
	if (!cod_existing_make_seed(existing, spec->name, COD_ROLE_HEAD, token, discovery, err))
		return false;

	existing->seed.spec = cod_spec_copy(spec);
	existing->seed.keys.tls_key = cod_take(tls_key);
	return true;
}

static bool refuse_change(const struct cod_node_config *seed, const char *key, struct cod_error *err)
{
	return cod_fail_usage(
		err, "cluster %s was created with a different %s; to change that, run 'cod-firstboot leave' first",
		seed->cluster, key);
}

/* On a machine that is a head already, three settings cannot change. @spec gets those that it does not ask about. */
static bool check_change(const struct cod_arguments *arguments, const struct cod_node_config *seed,
                         struct cod_spec *spec, struct cod_error *err)
{
	if (seed->role != COD_ROLE_HEAD)
		return cod_fail(err, COD_ERROR_EXISTS,
		                "this machine is a node of cluster %s; run 'cod-firstboot leave' first", seed->cluster);

	const struct cod_spec *old = seed->spec;
	if (cod_flag_given(arguments, "name") && !cod_equal(old->name, spec->name))
		return refuse_change(seed, "name", err);
	if (cod_flag_given(arguments, "config") && old->accounting != spec->accounting)
		return refuse_change(seed, "accounting", err);
	if (spec->derived.exports_home && !old->derived.exports_home)
		return refuse_change(seed, "export-home", err);

	cod_set_text(&spec->name, old->name);
	spec->accounting = old->accounting;
	spec->derived.exports_home = old->derived.exports_home;
	return true;
}

static bool change_cluster(struct cod_spec *spec, bool is_dry, struct cod_error *err)
{
	struct cod_apply_request request = { .spec = spec, .mode = COD_APPLY_TRY };
	if (!cod_route_run_here(&cod_route_apply, &request, NULL, err))
		return false;
	if (is_dry)
		return true;

	request.mode = COD_APPLY_ALL;
	return cod_route_run_here(&cod_route_apply, &request, NULL, err);
}

static void print_result(struct cod_existing *existing, const struct cod_arguments *arguments)
{
	struct cod_existing_result *result = &existing->result;
	result->cluster = cod_copy(existing->seed.cluster);
	if (!cod_flag_given(arguments, "dry-run")) {
		result->token = cod_copy(existing->seed.token_text);
		cod_note("This machine is the head of cluster %s. Put this token, which is as secret as root's "
		         "password, in a file on each other one, and there run: cod-firstboot join --token-file FILE",
		         result->cluster);
	}

	if (cod_flag_given(arguments, "json"))
		cod_schema_print(&cod_existing_result_schema, result);
	else if (result->token)
		puts(result->token);
}

static bool init(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_cleanup(cod_existing_end) struct cod_existing existing;
	if (!cod_existing_begin(arguments, &existing, err))
		return false;

	cod_autospec struct cod_spec *spec = NULL;
	if (!cod_init_spec_read(arguments, &spec, err))
		return false;
	if (existing.is_in_cluster && !check_change(arguments, &existing.seed, spec, err))
		return false;
	if (!existing.is_in_cluster && !make_seed(&existing, spec, err))
		return false;

	if (!check_machine(spec, err))
		return false;
	warn_of_spec(&existing, spec);

	if (!cod_existing_set_up(&existing, arguments, spec->hook_timeout_s, err))
		return false;

	bool is_change = existing.is_in_cluster && cod_flag_given(arguments, "config");
	if (is_change && !change_cluster(spec, cod_flag_given(arguments, "dry-run"), err))
		return false;

	print_result(&existing, arguments);
	return true;
}

const struct cod_verb cod_firstboot_init_verb = {
	.name = "init",
	.summary = "Make this machine a cluster's head and print the join token; rerun to change settings",
	.examples = "  sudo cod-firstboot init >token\n"
		    "  sudo cod-firstboot init --config cluster.ini --dry-run\n",
	.flags = COD_FLAGS(COD_FLAG_CONFIG, { .name = "name", .value = "NAME", .help = "the name of the cluster" },
	                   { .name = "export-home", .help = "export /home over NFS to the machines that join" },
	                   COD_EXISTING_FLAGS),
	.run = init,
};
