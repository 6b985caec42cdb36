#include "launcher/remote.h"

#include "cluster/protocol.h"
#include "cluster/spec.h"
#include "common/process.h"
#include "launcher/salvage.h"
#include "launcher/ssh.h"

#define HEAD_PROGRAM "cod-head"

static bool find_by_tags(const char *name, const char *cloud, struct cod_remote *ret, struct cod_error *err)
{
	json_auto_t *clusters = NULL;
	if (!cod_provider_find_cloud(cloud, &ret->provider, err) ||
	    !ret->provider->service->find_clusters(ret->provider, NULL, &clusters, err))
		return false;
	cod_autofree char *ids = NULL;
	cod_json_each (cluster, clusters)
		if (cod_equal(cod_json_text(cluster, "name"), name))
			cod_append_item(&ids, ", ", cod_json_text(cluster, "id"));
	if (ids && strchr(ids, ','))
		return cod_fail_usage(err, "several clusters on %s are named %s; name one by its id: %s", cloud, name,
		                      ids);
	const json_t *found = cod_json_find(clusters, "id", ids ?: name);
	if (!found)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "there is no cluster named %.80s, here or on %s; is --region right?", name,
		                cloud);
	ret->cluster = cod_cluster_without_record(cod_json_text(found, "name"), cod_json_text(found, "id"), cloud);
	return true;
}

/* In another region or account the cluster would seem to be gone, and its record be dropped while it is billed. */
static bool check_location(const struct cod_cluster *cluster, struct cod_error *err)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++) {
		const json_t *kept = json_object_get(cluster->spec, option->flag.name),
			     *given = json_object_get(cod_access_options(), option->flag.name);
		if (option->scope == COD_OF_LOCATION && kept && given && !json_equal(kept, given) &&
		    !cod_matches(option->flag.name, "profile|endpoint"))
			return cod_fail_usage(err, "cluster %s has the %s %s; leave out --%s", cluster->name,
			                      option->flag.name, json_string_value(kept), option->flag.name);
	}
	return true;
}

/* The cluster that has the name here is not on the @cloud that the user asked for. */
static bool look_elsewhere(const char *name, const char *cloud, struct cod_remote *remote, struct cod_error *err)
{
	if (!name)
		return cod_fail_usage(err, "name the cluster that you mean");
	cod_cluster_free(cod_take(remote->cluster));
	return find_by_tags(name, cloud, remote, err);
}

static bool open_remote(const char *name, const json_t *flags, bool lock, bool salvages, struct cod_remote *ret,
                        struct cod_error *err)
{
	const char *wanted = json_string_value(json_object_get(flags, "provider"));
	if (!cod_access_from_flags(flags, err))
		return false;
	if (!cod_cluster_open_even_damaged(name, lock, &ret->cluster, err))
		return name && wanted && (err->kind == COD_ERROR_NOT_FOUND || (err->kind == COD_ERROR_USAGE && cod_matches(name, "[0-9a-f]{12}"))) &&
		       find_by_tags(name, wanted, ret, err);

	struct cod_cluster *cluster = ret->cluster;
	if (!cluster->damage && !cod_provider_find(cod_json_text(cluster->spec, "provider"), &ret->provider, err)) {
		cod_error_prefix(err, "the record %s/" COD_RECORD_FILE " is damaged", cluster->folder);
		cod_cluster_distrust_record(cluster, err->message);
	}
	if (cluster->damage && !salvages)
		return cod_cluster_refuse_damaged(cluster, err);
	if (cluster->damage && !cod_salvage(ret, wanted, err))
		return false;
	if (!cluster->damage)
		cod_cluster_keep_spare(cluster);

	if (wanted && !cod_equal(wanted, ret->provider->name))
		return look_elsewhere(name, wanted, ret, err);
	return check_location(cluster, err);
}

bool cod_remote_open(const char *name, const json_t *flags, bool lock, struct cod_remote *ret, struct cod_error *err)
{
	return open_remote(name, flags, lock, false, ret, err);
}

bool cod_remote_open_even_damaged(const char *name, const json_t *flags, bool lock, struct cod_remote *ret,
                                  struct cod_error *err)
{
	return open_remote(name, flags, lock, true, ret, err);
}

void cod_remote_close(struct cod_remote *remote)
{
	cod_cluster_freep(&remote->cluster);
}

bool cod_remote_list(const struct cod_remote *remote, json_t **ret_machines, struct cod_error *err)
{
	/* The provider's empty list would pass for a cluster that is off. */
	if (!cod_cluster_was_launched(remote->cluster)) {
		cod_autofree char *path = cod_cluster_path(remote->cluster, COD_ADMIN_KEY_FILE),
				  *key = cod_shell_quote(path);
		return cod_fail_usage(err,
		                      "cod did not launch cluster %s, so it cannot see its machines; manage them where "
		                      "you started them, and log in with: ssh -i %s " COD_ADMIN_USER "@HEAD",
		                      remote->cluster->name, key);
	}
	return remote->provider->groups->list(remote->cluster, ret_machines, err);
}

bool cod_remote_head(const struct cod_remote *remote, json_t **ret_head, struct cod_error *err)
{
	if ((*ret_head = json_incref(json_object_get(remote->cluster->record, "head"))))
		return true;
	json_auto_t *machines = NULL;
	if (!cod_remote_list(remote, &machines, err))
		return false;
	json_t *head = cod_machines_head(machines);
	if (!cod_json_flag(head, "running"))
		return cod_fail(err, COD_ERROR_HEAD_DOWN, "the head of cluster %s is not running; start it with 'cod start %s'",
		                remote->cluster->name, remote->cluster->name);
	*ret_head = json_incref(head);
	return true;
}

bool cod_remote_command(const struct cod_remote *remote, const json_t *machine, const char *user,
                        const char *const *command, struct cod_strings *ret_argv, struct cod_error *err)
{
	if (!remote->provider->enter)
		return cod_ssh_command(remote, machine, user, command, false, ret_argv, err);
	remote->provider->enter(remote->cluster, cod_json_text(machine, "instance"), user, ret_argv);
	cod_strings_extend(ret_argv, command);
	return true;
}

static bool run_cod_head(const struct cod_remote *remote, const char *const *words, int64_t timeout_ms,
                         char **ret_output, struct cod_error *err)
{
	json_auto_t *head = NULL;
	cod_cleanup(cod_strings_free) struct cod_strings command = { 0 }, argv = { 0 };
	cod_strings_add(&command, HEAD_PROGRAM);
	cod_strings_extend(&command, words);
	if (!cod_remote_head(remote, &head, err) ||
	    !cod_remote_command(remote, head, "root", cod_strings_argv(&command), &argv, err))
		return false;

	struct cod_command run = { .argv = cod_strings_argv(&argv),
		                   .speaks_for_itself = true,
		                   .timeout_ms = timeout_ms };
	return cod_process_run(&run, ret_output, err);
}

bool cod_remote_ask_head(const struct cod_remote *remote, const char *const *words, json_t **ret_answer,
                         struct cod_error *err)
{
	cod_autofree char *output = NULL;
	if (!run_cod_head(remote, words, 0, &output, err))
		return err->kind != COD_ERROR_HEAD_DOWN && cod_fail_within(err, "cannot ask the head");

	const char *line = cod_last_lines(output, 1);
	return cod_json_parse(line, strlen(line), ret_answer, err) || cod_fail_within(err, "cannot ask the head");
}

bool cod_remote_tell_head(const struct cod_remote *remote, const char *const *words, int64_t timeout_ms,
                          struct cod_error *err)
{
	cod_autofree char *output = NULL;
	return run_cod_head(remote, words, timeout_ms, &output, err);
}

bool cod_remote_mark(const struct cod_remote *remote, const char *standing, const json_t *instances,
                     json_t **ret_answer, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings words = { 0 };
	cod_strings_add(&words, "mark", standing);
	cod_json_to_strings(instances, &words);
	json_auto_t *answer = NULL;
	if (!cod_remote_ask_head(remote, cod_strings_argv(&words), &answer, err))
		return false;
	if (ret_answer)
		*ret_answer = cod_take(answer);
	return true;
}
