/* cod-firstboot init: makes a machine that already runs a cluster's head. */
#include "cluster/layers.h"
#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "cluster/slurm_version.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "discovery/host.h"
#include "discovery/mdns.h"
#include "firstboot/commands.h"
#include "firstboot/existing/adoption.h"

#include <pwd.h>

/* The other options are about starting machines. */
#define OPTIONS_TAKEN                                                                                                  \
	"name|lease|accounting|slurm-file|(head-)?hook|hook-timeout|default|time-limit|features|gres|threads-per-core"

static bool read_spec(const struct cod_arguments *arguments, json_t **ret_spec, struct cod_error *err)
{
	json_auto_t *spec = NULL, *origins = NULL;
	cod_autofree char *dropped = NULL;
	if (!cod_spec_from_flags(arguments->flags, &spec, &origins, err))
		return false;
	for (const struct cod_option *option = cod_options; option->flag.name; option++) {
		if (cod_matches(option->flag.name, OPTIONS_TAKEN))
			continue;
		json_object_del(spec, option->flag.name);
		cod_json_each (group, cod_spec_groups(spec))
			json_object_del(group, option->flag.name);
		if (!option->flag.secret)
			cod_origins_mention(origins, option, &dropped);
	}
	if (dropped)
		cod_note("What only a launch can do is ignored: %s.", dropped);
	json_object_set_new(spec, COD_EXISTING, json_true());
	json_object_set_new(spec, "export-home", json_boolean(cod_flag_given(arguments, "export-home")));
	if (!cod_spec_complete(spec, err))
		return false;
	*ret_spec = cod_take(spec);
	return true;
}

static bool check_machine(const json_t *spec, struct cod_error *err)
{
	cod_autofree char *version = NULL;
	if (cod_json_flag(spec, "export-home") && !cod_host_has_systemd())
		return cod_fail_usage(err, "--export-home needs systemd, to run the NFS server");
	return cod_process_need("cod-head", "cod-node", err) && cod_process_need("slurmctld", "slurmctld", err) &&
	       cod_process_need("scontrol", "slurm-client", err) && cod_process_need("munged", "munge", err) &&
	       cod_slurm_version_here(&version, err) &&
	       (!cod_json_flag(spec, "export-home") || cod_process_need("exportfs", "nfs-kernel-server", err)) &&
	       (!cod_json_flag(spec, "accounting") ||
	        (cod_process_need("slurmdbd", "slurmdbd", err) && cod_process_need("mariadbd", "mariadb-server", err)));
}

static void warn_of_spec(struct cod_adoption *adoption, const json_t *spec)
{
	cod_autofree char *absent = NULL;
	cod_json_each (user, json_object_get(spec, "users"))
		if (!getpwnam(cod_json_text(user, "name")))
			cod_append_item(&absent, ", ", cod_json_text(user, "name"));
	if (absent)
		cod_adoption_warn(adoption,
		                  "cod makes no users on existing machines, and this one lacks %s; their settings "
		                  "hold once you add them",
		                  absent);
	if (!cod_host_has_cgroups())
		cod_adoption_warn(adoption, "this machine lacks cgroup v2's controllers, so on no node will Slurm hold "
		                            "jobs to their CPUs and memory");
}

static bool make_seed(json_t *spec, json_t **ret_seed, struct cod_error *err)
{
	cod_autofree char *token = NULL, *tls_key = NULL;
	if (!cod_token_create(&token, &tls_key, err))
		return false;
	/* cod-head's own Avahi would take queries away from a running daemon, which then announces it instead. */
	*ret_seed = cod_adoption_new_seed(cod_json_text(spec, "name"), "head", token,
	                                  cod_mdns_daemon_runs() ? "static" : "mdns");
	return json_object_update_new(
		       *ret_seed, json_pack("{s:O, s:s, s:[]}", "spec", spec, "tls_key", tls_key, "admin_keys")) == 0;
}

static bool apply(const json_t *spec, const char *flag, struct cod_error *err)
{
	cod_autofree char *text = cod_json_dump(spec);
	cod_autoclose int input = -1;
	return cod_process_input(text, &input, err) &&
	       cod_process_run(&(struct cod_command){ .argv = COD_ARGV("cod-firstboot", "apply", flag),
	                                              .input = input,
	                                              .speaks_for_itself = true,
	                                              .timeout_ms = COD_HOUR },
	                       NULL, err);
}

/* On a machine that is a head already, what is not asked for stays as it is. */
static bool check_change(const struct cod_arguments *arguments, const json_t *seed, json_t *spec, struct cod_error *err)
{
	const json_t *old = json_object_get(seed, "spec");
	if (!cod_equal(cod_json_text(seed, "role"), "head"))
		return cod_fail(err, COD_ERROR_EXISTS, "this machine is a node of cluster %s; run 'cod-firstboot leave' first",
		                cod_json_text(seed, "cluster"));
	for (const char *const *key = COD_ARGV("name", "accounting", "export-home"); *key; key++) {
		const json_t *value = json_object_get(old, *key) ?: json_false();
		bool is_asked = cod_flag_given(arguments, *key) ||
		                (cod_equal(*key, "accounting") && cod_flag_given(arguments, "config"));
		if (is_asked && !json_equal(value, json_object_get(spec, *key) ?: json_false()))
			return cod_fail_usage(err, "cluster %s was made with another %s; to change that, leave first",
			                      cod_json_text(seed, "cluster"), *key);
		json_object_set(spec, *key, (json_t *)value);
	}
	return true;
}

static void print_result(struct cod_adoption *adoption, const struct cod_arguments *arguments, const json_t *seed)
{
	bool is_dry = cod_flag_given(arguments, "dry-run");
	cod_json_set_text(adoption->result, "cluster", cod_json_text(seed, "cluster"));
	cod_json_set_text(adoption->result, "token", is_dry ? NULL : cod_json_text(seed, "token"));
	if (!is_dry)
		cod_note("This machine is the head of cluster %s. Put this token, which is as secret as root's "
		         "password, "
		         "in a file on each other one, and there run: cod-firstboot join --token-file FILE",
		         cod_json_text(seed, "cluster"));
	if (cod_flag_given(arguments, "json"))
		cod_json_print(adoption->result);
	else if (!is_dry)
		puts(cod_json_text(seed, "token"));
}

static bool init(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_cleanup(cod_adoption_end) struct cod_adoption adoption;
	json_auto_t *spec = NULL;
	if (!cod_adoption_begin(arguments, &adoption, err) || !read_spec(arguments, &spec, err))
		return false;
	json_auto_t *seed = json_incref(adoption.seed);
	if (!(seed ? check_change(arguments, seed, spec, err) : make_seed(spec, &seed, err)) ||
	    !check_machine(spec, err))
		return false;
	warn_of_spec(&adoption, spec);
	if (!cod_adoption_carry_out(&adoption, arguments, seed, cod_json_integer(spec, "hook-timeout"), err))
		return false;
	if (adoption.seed && cod_flag_given(arguments, "config") &&
	    !(apply(spec, "--try", err) && (cod_flag_given(arguments, "dry-run") || apply(spec, NULL, err))))
		return false;
	print_result(&adoption, arguments, seed);
	return true;
}

const struct cod_verb cod_firstboot_init_verb = {
	.name = "init",
	.summary = "Make this machine a cluster's head, and print the token; again, to change the cluster",
	.examples = "  sudo cod-firstboot init >token\n"
		    "  sudo cod-firstboot init --config cluster.ini --dry-run\n",
	.flags = COD_FLAGS(COD_FLAG_CONFIG, { .name = "name", .value = "NAME", .help = "the cluster's name" },
	                   { .name = "export-home", .help = "export /home over NFS to the machines that join" },
	                   COD_ADOPTION_FLAGS),
	.run = init,
};
