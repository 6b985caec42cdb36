#include "launcher/ops/login.h"

#include "cluster/protocol.h"
#include "common/process.h"
#include "common/text_file.h"
#include "launcher/ops/rights.h"
#include "launcher/ops/root_copy.h"
#include "launcher/ops/ssh.h"
#include "launcher/ops/status.h"
#include "launcher/ops/sync.h"

#define FORWARD_MAX 1024

/* The machine to log in to, in its open cluster. */
struct destination {
	struct cod_remote remote;
	struct cod_machine machine;
	struct cod_node_status node;
	struct cod_ssh_host host; /* points into those two */
	const char *login, *user; /* whom sshd lets in, and whom they then become */
};

static void destination_free(struct destination *self)
{
	cod_remote_close(&self->remote);
	cod_machine_clear(&self->machine);
	cod_node_status_clear(&self->node);
}

static const struct cod_user *find_locked(const struct cod_remote *remote, const char *name)
{
	const struct cod_user *user = cod_users_find(&remote->cluster->spec->users, name);
	return user && cod_user_is_locked(user) ? user : NULL;
}

/* An admin becomes the user without a login, which is all that the machine itself would refuse. */
static bool check_not_locked(const struct cod_remote *remote, const char *name, struct cod_error *err)
{
	/* Another admin may have unlocked them. */
	if (find_locked(remote, name))
		cod_sync_if_possible(remote);

	const struct cod_user *user = find_locked(remote, name);
	if (!user)
		return true;

	const char *cluster = remote->cluster->name;
	if (cod_user_has_expired(user))
		return cod_fail(err, COD_ERROR_PERMISSION,
		                "user %s is locked, as their last day was %s; let them in with: cod user unlock %s %s "
		                "--expires DATE",
		                name, user->expires, cluster, name);
	return cod_fail(err, COD_ERROR_PERMISSION, "user %s is locked; let them in with: cod user unlock %s %s", name,
	                cluster, name);
}

/* Any user may go there as themselves, for which @user may be NULL. */
static bool find_destination(const struct cod_target *target, const char *node, const char *user,
                             struct destination *ret, struct cod_error *err)
{
	struct cod_target for_anyone = *target;
	for_anyone.admits_any_user = true;
	if (!cod_remote_open(&for_anyone, false, &ret->remote, err))
		return false;

	cod_sync_for_keys(&ret->remote);
	ret->login = cod_rights_login(ret->remote.cluster);
	ret->user = user ?: ret->login;
	if (!cod_equal(ret->user, ret->login) && !cod_rights_check_record(ret->remote.cluster, err))
		return false;
	if (!cod_equal(ret->user, ret->login) && !check_not_locked(&ret->remote, ret->user, err))
		return false;

	ret->host.machine = &ret->machine;
	if (!node || cod_equal(node, COD_HEAD_NAME))
		return cod_remote_head(&ret->remote, &ret->machine, err);

	if (!cod_status_find_node(&ret->remote, node, &ret->node, err))
		return false;

	ret->machine.role = COD_ROLE_NODE;
	cod_set_text(&ret->machine.instance, ret->node.instance);
	cod_set_text(&ret->machine.address, ret->node.address);
	ret->host.host_key = ret->node.host_key;
	return true;
}

static bool check_user(const char *user, struct cod_error *err)
{
	if (!cod_matches(user, "[A-Za-z_][A-Za-z0-9_.-]{0,31}"))
		return cod_fail_usage(err, "'%.80s' is not a user's name", user);
	return true;
}

/* Without a display or xauth, ssh would log in all the same, and only the first window would fail. */
static bool forward_display(enum cod_display display, struct cod_strings *argv, struct cod_error *err)
{
	if (cod_is_empty(getenv("DISPLAY")))
		return cod_fail_usage(err, "there is no display to forward, as DISPLAY is not set");
	if (!cod_process_need("xauth", "xauth", err))
		return false;

	cod_strings_add(argv, display == COD_DISPLAY_TRUSTED ? "-Y" : "-X");
	return true;
}

/* ssh reads a forward's parts itself. */
static bool is_forward(const char *text)
{
	if (strlen(text) > FORWARD_MAX || cod_matches(text, "[^:/]*:[0-9]+"))
		return false;
	return cod_matches(text, "[^[:cntrl:]]+:([0-9]{1,5}|/[^[:cntrl:]]+)");
}

/* Makes the start of ssh's command line. */
static bool begin_ssh(const struct cod_login_request *request, struct cod_strings *argv, struct cod_error *err)
{
	cod_strings_add(argv, "ssh", "-oExitOnForwardFailure=yes");
	cod_each (forward, request->forwards) {
		if (!is_forward(*forward))
			return cod_fail_usage(err,
			                      "-L '%.80s' is not valid: use PORT:HOST:PORT, as in 8888:compute-1:8888",
			                      *forward);
		cod_strings_add(argv, "-L", *forward);
	}

	if (request->display != COD_DISPLAY_NONE && !forward_display(request->display, argv, err))
		return false;
	if (request->only_forwards && request->command[0])
		return cod_fail_usage(err, "give either -N or a command");
	if (request->only_forwards)
		cod_strings_add(argv, "-N");
	return true;
}

/* A provider's own way in knows only the users in a machine's files. */
static bool may_be_in_directory(const struct cod_spec *spec, const char *user)
{
	return spec->directory && !cod_matches(user, "root|" COD_ADMIN_USER) && !cod_users_find(&spec->users, user);
}

bool cod_login_command(const struct cod_login_request *request, struct cod_strings *ret_argv, struct cod_error *err)
{
	if (request->user && !check_user(request->user, err))
		return false;
	if (request->by_ssh && !begin_ssh(request, ret_argv, err))
		return false;

	cod_cleanup(destination_free) struct destination to = { 0 };
	if (!find_destination(&request->target, request->node, request->user, &to, err))
		return false;
	if (!request->by_ssh && !cod_rights_check_record(to.remote.cluster, err))
		return false;

	const char *user = to.user;
	bool needs_ssh = request->by_ssh || request->has_terminal || may_be_in_directory(to.remote.cluster->spec, user);
	if (!needs_ssh &&
	    cod_provider_enter(to.remote.provider, to.remote.cluster, to.machine.instance, user, ret_argv)) {
		cod_strings_extend(ret_argv, request->command);
		return true;
	}

	cod_autostrings struct cod_strings ssh = { 0 };
	if (!cod_ssh_command(&to.remote, &to.host, user, request->command, request->has_terminal, &ssh, err))
		return false;
	if (request->display != COD_DISPLAY_NONE && !cod_equal(user, to.login))
		cod_ssh_share_display(user, &ssh);

	/* begin_ssh() has named the program already. */
	cod_strings_extend(ret_argv, cod_strings_argv(&ssh) + (request->by_ssh ? 1 : 0));
	return true;
}

bool cod_login_copy_command(const struct cod_copy_request *request, struct cod_strings *ret_argv, char **ret_input,
                            struct cod_error *err)
{
	cod_cleanup(destination_free) struct destination to = { 0 };
	if (!find_destination(&request->target, request->node, request->as_root ? "root" : NULL, &to, err))
		return false;
	if (request->as_root)
		return cod_root_copy_command(&to.remote, &to.host, request, ret_argv, ret_input, err);

	/* -s is SFTP, under which no shell sees the remote path. */
	cod_strings_add(ret_argv, "scp", "-s", "-r", "-p");
	if (!cod_ssh_options(&to.remote, &to.host, ret_argv, err))
		return false;

	cod_autofree char *remote_path = cod_format(COD_SSH_ALIAS ":%s", request->remote_path);
	if (request->is_upload)
		cod_strings_add(ret_argv, "--", request->local_path, remote_path);
	else
		cod_strings_add(ret_argv, "--", remote_path, request->local_path);
	return true;
}

static const struct cod_field entry_fields[] = {
	COD_FIELD(struct cod_host_entry, host, "host", .always = true),
	COD_FIELD(struct cod_host_entry, options, "options", .always = true),
	COD_FIELD(struct cod_host_entry, entry, "entry", .always = true),
	{ 0 },
};

const struct cod_schema cod_host_entry_schema = { .size = sizeof(struct cod_host_entry), .fields = entry_fields };

static bool belongs_in_entry(const struct destination *to, const char *keyword)
{
	/* Every cluster on this host has the same address, by which ssh would share one connection among them. */
	if (cod_equal(keyword, "HostName"))
		return !cod_provider_needs_dial(to->remote.provider);
	/* Anyone else logs in with a key of their own. */
	if (cod_matches(keyword, "IdentityFile|IdentitiesOnly"))
		return cod_equal(to->user, to->login);
	return !cod_matches(keyword, "BatchMode|LogLevel|AddKeysToAgent|ControlPath|ForwardAgent|RemoteCommand");
}

/* ssh reads an -o option as it does a line of its config, so the values are quoted already. */
static bool gather_options(const struct destination *to, struct cod_pairs *options, struct cod_error *err)
{
	cod_autostrings struct cod_strings argv = { 0 };
	if (!cod_ssh_options(&to->remote, &to->host, &argv, err))
		return false;

	cod_each (word, argv) {
		const char *option = cod_after(*word, "-o");
		if (!option)
			continue;

		cod_autofree char *keyword = cod_format("%.*s", (int)strcspn(option, "="), option);
		if (!belongs_in_entry(to, keyword))
			continue;

		const char *value = cod_equal(keyword, "User") ? to->user : option + strlen(keyword) + 1;
		if (strpbrk(value, "\r\n") || !cod_text_is_utf8(value))
			return cod_fail(err, COD_ERROR_INVALID,
			                "the path for %s is not one line of UTF-8; rename its folder", keyword);
		cod_pairs_set(options, keyword, value);
	}
	return true;
}

bool cod_login_host_entry(const struct cod_target *target, const char *user, struct cod_host_entry *ret,
                          struct cod_error *err)
{
	if (user && !check_user(user, err))
		return false;

	cod_cleanup(destination_free) struct destination to = { 0 };
	if (!find_destination(target, NULL, user, &to, err))
		return false;
	if (!gather_options(&to, &ret->options, err))
		return false;

	ret->host = cod_copy(to.remote.cluster->name);
	ret->entry = cod_format("Host %s\n", ret->host);
	cod_each (option, ret->options)
		cod_append(&ret->entry, "    %s %s\n", option->key, option->value);
	return true;
}
