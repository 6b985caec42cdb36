#include "launcher/ssh.h"

#include "cluster/protocol.h"
#include "common/process.h"

/* Puts @escape before each of @special. */
static char *escaped(const char *text, const char *special, char escape)
{
	char *result = cod_new(2 * strlen(text) + 1, 1), *end = result;
	for (; *text; *end++ = *text++)
		if (strchr(special, *text))
			*end++ = escape;
	return result;
}

/* ssh splits an option's value into words, and expands % in it. */
static void add_path_option(struct cod_strings *argv, const char *option, const char *path)
{
	cod_autofree char *quoted = escaped(path, "\"\\", '\\'), *value = escaped(quoted, "%", '%');
	cod_strings_addf(argv, "-o%s=\"%s\"", option, value);
}

/* ssh hands both a proxy command and a remote one to a shell. */
static char *shell_line(const char *const *words)
{
	char *line = NULL;
	for (; *words; words++) {
		cod_autofree char *quoted = cod_shell_quote(*words);
		cod_append_item(&line, " ", quoted);
	}
	return line;
}

static bool pin_host_key(const struct cod_remote *remote, const json_t *machine, struct cod_strings *argv,
                         struct cod_error *err)
{
	const char *instance = cod_json_text(machine, "instance");
	const char *key = json_object_get(machine, "group")
	                          ? cod_json_text(machine, "host_key")
	                          : cod_json_text(json_object_get(remote->cluster->record, "ssh_host_key"), "public");
	if (!cod_ssh_key_is_valid(key) || !cod_instance_is_valid(instance))
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS,
		                "machine %s has not joined, so its host key is unknown; see 'cod logs --node %s'",
		                instance, instance);
	cod_autofree char *folder = cod_cluster_path(remote->cluster, "known_hosts");
	cod_autofree char *path = cod_format("%s/%s", folder, instance), *line = cod_format(COD_SSH_ALIAS " %s", key);
	cod_autofree char *pinned = cod_file_text(path);
	add_path_option(argv, "UserKnownHostsFile", path);
	return cod_equal(pinned, line) || (cod_folder_make(folder, 0700, err) && cod_file_put(path, line, 0600, err));
}

static void add_proxy(const struct cod_strings *command, struct cod_strings *argv)
{
	cod_autofree char *line = shell_line(cod_strings_argv(command)), *proxy = escaped(line, "%", '%');
	cod_strings_addf(argv, "-oProxyCommand=%s", proxy);
}

/* Only a cloud's head can be reached directly. */
static bool add_route(const struct cod_remote *remote, const json_t *machine, struct cod_strings *argv,
                      struct cod_error *err)
{
	const char *address =
		json_string_value(json_object_get(machine, "public_address")) ?: cod_json_text(machine, "address");
	if (!cod_matches(address, "[0-9.]+"))
		return cod_fail(err, COD_ERROR_UNREACHABLE, "machine %s has no address yet", cod_json_text(machine, "instance"));
	cod_strings_addf(argv, "-oHostName=%s", address);

	cod_cleanup(cod_strings_free) struct cod_strings proxy = { 0 };
	json_auto_t *head = NULL;
	if (remote->provider->dial) {
		remote->provider->dial(remote->cluster, address, &proxy);
		cod_strings_add(argv, "-oProxyUseFdpass=yes");
	} else if (json_object_get(machine, "group")) {
		cod_strings_add(&proxy, "ssh");
		if (!cod_remote_head(remote, &head, err) || !cod_ssh_options(remote, head, &proxy, err))
			return false;
		cod_strings_addf(&proxy, "-W%s:%d", address, COD_SSH_PORT);
		cod_strings_add(&proxy, COD_SSH_ALIAS);
	}
	if (proxy.count > 0)
		add_proxy(&proxy, argv);
	return true;
}

bool cod_ssh_check_user(const char *user, struct cod_error *err)
{
	return cod_matches(user, "[A-Za-z_][A-Za-z0-9_.-]{0,31}") ||
	       cod_fail_usage(err, "'%.80s' is not a user's name", user);
}

bool cod_ssh_options(const struct cod_remote *remote, const json_t *machine, struct cod_strings *argv,
                     struct cod_error *err)
{
	if (!remote->cluster->folder)
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS, "the record of cluster %s, with its keys, is not on this machine",
		                remote->cluster->name);
	if (!cod_process_need("ssh", "openssh-client", err) || !pin_host_key(remote, machine, argv, err))
		return false;
	cod_autofree char *identity = cod_cluster_path(remote->cluster, COD_ADMIN_KEY_FILE);
	add_path_option(argv, "IdentityFile", identity);
	cod_strings_add(argv, "-Fnone", "-oUser=" COD_ADMIN_USER, "-oHostKeyAlias=" COD_SSH_ALIAS,
	                "-oIdentitiesOnly=yes", "-oStrictHostKeyChecking=yes", "-oGlobalKnownHostsFile=none",
	                "-oUpdateHostKeys=no", "-oBatchMode=yes", "-oLogLevel=ERROR", "-oConnectTimeout=30",
	                "-oServerAliveInterval=30");
	return add_route(remote, machine, argv, err);
}

bool cod_ssh_command(const struct cod_remote *remote, const json_t *machine, const char *user,
                     const char *const *command, bool terminal, struct cod_strings *ret_argv, struct cod_error *err)
{
	cod_strings_add(ret_argv, "ssh", terminal ? "-t" : "-T");
	if (!cod_ssh_options(remote, machine, ret_argv, err))
		return false;
	cod_strings_add(ret_argv, COD_SSH_ALIAS);

	cod_cleanup(cod_strings_free) struct cod_strings words = { 0 };
	if (!cod_equal(user, COD_ADMIN_USER) && command[0])
		cod_strings_add(&words, "sudo", "-Hu", user, "--", "sh", "-c", "cd 2>/dev/null || cd /; exec \"$@\"",
		                "sh");
	else if (!cod_equal(user, COD_ADMIN_USER))
		cod_strings_add(&words, "sudo", "-iu", user);
	cod_strings_extend(&words, command);
	if (words.count > 0) {
		cod_autofree char *line = shell_line(cod_strings_argv(&words));
		cod_strings_addf(ret_argv, "exec %s", line);
	}
	return true;
}

void cod_ssh_share_display(const char *user, struct cod_strings *argv)
{
	if (cod_equal(user, COD_ADMIN_USER))
		return;
	char **line = &argv->items[argv->count - 1];
	cod_autofree char *quoted = cod_shell_quote(user), *rest = *line;
	*line = cod_format("xauth extract - \"$DISPLAY\" | sudo -Hu %s xauth -q merge - 2>/dev/null; %s", quoted, rest);
}
