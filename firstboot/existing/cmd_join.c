/* cod-firstboot join: adds a machine that already runs to a cluster. The head is asked before anything is changed. */
#include "cluster/slurm_version.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "discovery/host.h"
#include "firstboot/commands.h"
#include "firstboot/existing/adoption.h"
#include "firstboot/registration.h"

#include <pwd.h>

#define SURVEY_PATIENCE_MS (10 * COD_SECOND)
#define SKEW_MAX_MS (10 * COD_SECOND)
#define NAMES_SHOWN 8

static bool make_seed(const struct cod_arguments *arguments, json_t **ret_seed, struct cod_error *err)
{
	const char *token = cod_flag_text(arguments, "token"), *head = cod_flag_text(arguments, "head");
	if (!token)
		return cod_fail_usage(err, "give the token that the head printed, with --token-file FILE");
	if (!cod_token_parse(token, &(struct cod_token){ 0 }, err))
		return cod_fail_usage(err, "%s", err->message);
	if (head && (!*head || !cod_matches(head, COD_HEAD_ADDRESS_PATTERN)))
		return cod_fail_usage(err, "--head: '%.80s' will not do: use an IPv4 address or a host name", head);
	/* The head tells the cluster's name, and its default group. */
	*ret_seed = cod_adoption_new_seed("unknown", "compute", token, head ? "static" : "mdns");
	cod_json_set_text(*ret_seed, "group", cod_flag_text(arguments, "group") ?: "unknown");
	cod_json_set_text(*ret_seed, "head", head);
	json_object_set_new(*ret_seed, "mount_home", json_boolean(cod_flag_given(arguments, "mount-home")));
	return true;
}

static bool check_unchanged(const struct cod_arguments *arguments, const json_t *seed, struct cod_error *err)
{
	struct cod_token given, own;
	const char *token = cod_flag_text(arguments, "token") ?: cod_json_text(seed, "token");
	if (!cod_token_parse(token, &given, err) || !cod_token_parse(cod_json_text(seed, "token"), &own, err))
		return false;
	bool same = cod_equal(cod_json_text(seed, "role"), "compute") && cod_equal(given.pin, own.pin) &&
	            (!cod_flag_given(arguments, "mount-home") || cod_json_flag(seed, "mount_home"));
	for (const char *const *key = COD_ARGV("head", "group"); *key; key++)
		same &= !cod_flag_given(arguments, *key) ||
		        cod_equal(cod_flag_text(arguments, *key), cod_json_text(seed, *key));
	return same ||
	       cod_fail(err, COD_ERROR_EXISTS, "this machine is in cluster %s in another way; run 'cod-firstboot leave' first",
	                cod_json_text(seed, "cluster"));
}

static bool ask_head(struct cod_registration *link, json_t *message, json_t **ret_brief, struct cod_error *err)
{
	struct cod_backoff backoff = { 200, 2 * COD_SECOND };
	for (int64_t deadline = cod_now_ms() + SURVEY_PATIENCE_MS;;) {
		bool found = cod_discovery_find_head(&link->machine->platform, link->head, err);
		if (found && cod_registration_call(link, "survey", message, ret_brief, err))
			return true;
		if (err->kind != COD_ERROR_PERMISSION && cod_now_ms() < deadline && cod_backoff_sleep(&backoff))
			continue;
		if (!found && !*link->machine->platform.config.head_address)
			cod_error_append(err, "; if it is on another network, name it with --head ADDRESS");
		return false;
	}
}

static bool survey(json_t *seed, const char *group, json_t **ret_brief, struct cod_error *err)
{
	struct cod_host machine = { .is_real = true, .is_existing = true };
	cod_cleanup(cod_registration_free) struct cod_registration link = {
		.machine = &machine,
		.identity = json_pack("{s:O}", "instance", json_object_get(seed, "instance")),
		.single_attempt = true
	};
	if (!cod_node_config_parse(seed, &machine.platform.config, err))
		return false;
	json_auto_t *message = json_pack("{s:s, s:s*}", "secret", machine.platform.config.token.secret, "group", group);
	bool answered = cod_registration_introduce(&machine, message, err) && ask_head(&link, message, ret_brief, err);
	cod_platform_free(&machine.platform);
	if (answered) {
		cod_json_set_text(seed, "cluster", cod_json_text(*ret_brief, "cluster"));
		cod_json_set_text(seed, "group", cod_json_text_at(*ret_brief, "group.name"));
		cod_json_set_text(*ret_brief, "address", link.head);
	}
	return answered;
}

static void note_name(char **list, size_t *count, const char *item)
{
	if (++*count <= NAMES_SHOWN + 1)
		cod_append_item(list, ", ", *count > NAMES_SHOWN ? "and more" : item);
}

/* Slurm knows users by number. */
static void compare_users(struct cod_adoption *adoption, json_t *uids)
{
	cod_autofree char *differing = NULL, *absent = NULL;
	size_t differing_count = 0, absent_count = 0;
	const char *name;
	json_t *value;
	json_object_foreach (uids, name, value) {
		long long uid = json_integer_value(value);
		const struct passwd *user = getpwnam(name);
		cod_autofree char *item = NULL;
		if (user && user->pw_uid != uid)
			item = cod_format("%s is %u here and %lld there", name, user->pw_uid, uid);
		else if (!user && (user = getpwuid((uid_t)uid)))
			item = cod_format("%lld is %s here and %s there", uid, user->pw_name, name);
		if (item)
			note_name(&differing, &differing_count, item);
		else if (!user)
			note_name(&absent, &absent_count, name);
	}
	if (differing)
		cod_adoption_warn(adoption,
		                  "uids differ from the head's, so jobs would run as the wrong user or fail: %s",
		                  differing);
	if (absent)
		cod_adoption_warn(adoption, "jobs of these users of the head cannot run here until you add them: %s",
		                  absent);
}

static bool compare_homes(struct cod_adoption *adoption, const json_t *brief, bool mounts_home, struct cod_error *err)
{
	cod_autofree char *own = cod_host_home_id();
	bool is_exported = cod_json_find(json_object_get(brief, "mounts"), "path", "/home"),
	     is_offered = is_exported || cod_json_find(json_object_get(brief, "site_mounts"), "path", "/home");
	if (mounts_home && !is_offered)
		return cod_fail_usage(err,
		                      "--mount-home: the head does not export /home; it needs 'init --export-home'");
	if (mounts_home)
		return !is_exported || cod_process_need("mount.nfs4", "nfs-common", err);
	if (!cod_equal(own, cod_json_text(brief, "home_id")) && !cod_host_home_is_remote())
		cod_adoption_warn(adoption,
		                  "/home is not shared with the head, so jobs here do not see the files there%s",
		                  is_offered ? "; --mount-home would mount the cluster's over this machine's" : "");
	return true;
}

static void compare_the_rest(struct cod_adoption *adoption, const json_t *brief)
{
	char address[INET_ADDRSTRLEN];
	int64_t skew_ms = llabs(cod_wall_clock_ms() - cod_json_integer(brief, "time_ms"));
	if (skew_ms > SKEW_MAX_MS)
		cod_adoption_warn(adoption,
		                  "the clock is %lld s from the head's, which Slurm may refuse; run NTP on both",
		                  (long long)(skew_ms / COD_SECOND));
	if (cod_net_resolve(COD_HEAD_NAME, address, &(struct cod_error){ 0 }) &&
	    !cod_equal(address, cod_json_text(brief, "address")))
		cod_adoption_warn(adoption, "the name " COD_HEAD_NAME " will mean the cluster's head here, and not %s",
		                  address);
}

static bool join(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_cleanup(cod_adoption_end) struct cod_adoption adoption;
	if (!cod_adoption_begin(arguments, &adoption, err))
		return false;
	json_auto_t *seed = json_incref(adoption.seed), *brief = NULL;
	if (!(seed ? check_unchanged(arguments, seed, err) : make_seed(arguments, &seed, err)) ||
	    !cod_process_need("munged", "munge", err) || !cod_process_need("scontrol", "slurm-client", err))
		return false;
	/* A member goes by its credential, and needs no token that is still good. */
	if (!adoption.seed) {
		if (!survey(seed, cod_flag_text(arguments, "group"), &brief, err) ||
		    !compare_homes(&adoption, brief, cod_flag_given(arguments, "mount-home"), err))
			return false;
		compare_users(&adoption, json_object_get(brief, "uids"));
		compare_the_rest(&adoption, brief);
	}
	if (!cod_adoption_carry_out(&adoption, arguments, seed, cod_json_integer(brief, "hook_timeout"), err))
		return false;

	cod_autofree char *name = cod_host_name();
	const char *cluster = cod_json_text(seed, "cluster"), *group = cod_json_text(seed, "group");
	json_object_update_new(adoption.result,
	                       json_pack("{s:s, s:s, s:s}", "cluster", cluster, "group", group, "name", name));
	if (cod_flag_given(arguments, "json"))
		cod_json_print(adoption.result);
	else
		printf("%s %s in group %s of cluster %s.\n", name,
		       cod_flag_given(arguments, "dry-run") ? "would be" : "is", group, cluster);
	return true;
}

const struct cod_verb cod_firstboot_join_verb = {
	.name = "join",
	.summary = "Add this machine to a cluster, now and at every boot",
	.examples = "  sudo cod-firstboot join --token-file token\n"
		    "  sudo cod-firstboot join --token-file token --head 192.0.2.5 --group gpu --dry-run\n",
	.flags = COD_FLAGS({ .name = "token", .value = "TOKEN", .help = "the cluster's token", .secret = true },
	                   { .name = "head", .value = "ADDRESS", .help = "where the head is, if not on this LAN" },
	                   { .name = "group", .value = "GROUP", .help = "which one to join, if not the default" },
	                   { .name = "mount-home", .help = "mount the cluster's /home over this machine's own" },
	                   COD_ADOPTION_FLAGS),
	.run = join,
};
