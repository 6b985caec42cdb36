#include "launcher/remote.h"

#include "common/process.h"
#include "launcher/ssh.h"

#define HEAD_PROGRAM "cod-head"

bool cod_remote_open(const char *name, bool lock, struct cod_remote *ret, struct cod_error *err)
{
	return cod_cluster_open(name, lock, &ret->cluster, err) &&
	       cod_provider_find(cod_json_text(ret->cluster->spec, "provider"), &ret->provider, err);
}

void cod_remote_close(struct cod_remote *remote)
{
	cod_cluster_freep(&remote->cluster);
}

bool cod_remote_list(const struct cod_remote *remote, json_t **ret_machines, struct cod_error *err)
{
	return remote->provider->groups->list(remote->cluster, ret_machines, err);
}

json_t *cod_machines_head(const json_t *machines)
{
	cod_json_each (machine, machines)
		if (!json_object_get(machine, "group"))
			return machine;
	return NULL;
}

bool cod_remote_head(const struct cod_remote *remote, json_t **ret_head, struct cod_error *err)
{
	json_auto_t *machines = NULL;
	if (!cod_remote_list(remote, &machines, err))
		return false;
	json_t *head = cod_machines_head(machines);
	if (!cod_json_flag(head, "running"))
		return cod_fail(err, EHOSTDOWN, "the head of cluster %s is not running; start it with 'cod start %s'",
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

bool cod_remote_ask_head(const struct cod_remote *remote, const char *const *words, json_t **ret_answer,
                         struct cod_error *err)
{
	json_auto_t *head = NULL;
	cod_cleanup(cod_strings_free) struct cod_strings command = { 0 }, argv = { 0 };
	cod_autofree char *output = NULL;
	cod_strings_add(&command, HEAD_PROGRAM);
	cod_strings_extend(&command, words);
	if (!cod_remote_head(remote, &head, err) ||
	    !cod_remote_command(remote, head, "root", cod_strings_argv(&command), &argv, err))
		return false;
	return (cod_process_run(&(struct cod_command){ .argv = cod_strings_argv(&argv), .speaks_for_itself = true },
	                        &output, err) &&
	        cod_json_parse(cod_last_lines(output, 1), strlen(cod_last_lines(output, 1)), ret_answer, err)) ||
	       cod_fail_within(err, "cannot ask the head");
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
