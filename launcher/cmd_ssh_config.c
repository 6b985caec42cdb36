#include "cluster/protocol.h"
#include "launcher/commands.h"
#include "launcher/ssh.h"
#include "launcher/status.h"

static bool belongs_in_entry(const struct cod_remote *remote, const char *keyword, const char *user)
{
	/* Every cluster on this host has the same address, by which ssh would share one connection among them. */
	if (cod_equal(keyword, "HostName"))
		return !remote->provider->dial;
	/* Anyone but the admin logs in with a key of their own. */
	if (cod_matches(keyword, "IdentityFile|IdentitiesOnly"))
		return cod_equal(user, COD_ADMIN_USER);
	return !cod_matches(keyword, "BatchMode|LogLevel");
}

/* ssh reads an -o option as it does a line of its config, so the values are quoted already. */
static bool gather(const struct cod_remote *remote, const char *user, json_t *options, struct cod_error *err)
{
	json_auto_t *head = NULL;
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	if (!cod_remote_head(remote, &head, err) || !cod_ssh_options(remote, head, &argv, err))
		return false;
	for (size_t i = 0; i < argv.count; i++) {
		const char *option = cod_after(argv.items[i], "-o");
		if (!option)
			continue;
		cod_autofree char *keyword = cod_format("%.*s", (int)strcspn(option, "="), option);
		const char *value = cod_equal(keyword, "User") ? user : option + strlen(keyword) + 1;
		if (belongs_in_entry(remote, keyword, user) &&
		    (strpbrk(value, "\r\n") || json_object_set_new(options, keyword, json_string(value)) < 0))
			return cod_fail(err, COD_ERROR_INVALID, "the path for %s is not one line of UTF-8; rename its folder",
			                keyword);
	}
	return true;
}

static bool ssh_config(struct cod_arguments *arguments, struct cod_error *err)
{
	const char *user = cod_flag_text(arguments, "user") ?: COD_ADMIN_USER, *keyword;
	cod_autoremote struct cod_remote remote = { 0 };
	json_auto_t *options = json_object();
	if (!cod_ssh_check_user(user, err) ||
	    !cod_remote_open(cod_named_cluster(arguments), arguments->flags, false, &remote, err) ||
	    !gather(&remote, user, options, err))
		return false;
	cod_autofree char *entry = cod_format("Host %s\n", remote.cluster->name);
	json_t *value;
	json_object_foreach (options, keyword, value)
		cod_append(&entry, "    %s %s\n", keyword, json_string_value(value));
	json_auto_t *result =
		json_pack("{s:s, s:O, s:s}", "host", remote.cluster->name, "options", options, "entry", entry);
	if (cod_flag_given(arguments, "json"))
		cod_json_print(result);
	else
		fputs(entry, stdout);
	return true;
}

const struct cod_verb cod_ssh_config_verb = {
	.name = "ssh-config",
	.usage = "[NAME]",
	.summary = "Print a host entry with which ssh, rsync and editors reach the head",
	.examples = "  cod ssh-config lab > lab.ssh\n"
		    "  rsync -a -e 'ssh -F lab.ssh' project lab:\n",
	.flags = COD_FLAGS({ .name = "user", .value = "USER", .help = "for this user, who logs in with their own key" },
	                   COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = ssh_config,
};
