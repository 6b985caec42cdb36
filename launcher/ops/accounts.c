#include "launcher/ops/accounts.h"

#include "cluster/admins.h"
#include "cluster/key_list.h"
#include "cluster/outline.h"
#include "cluster/protocol.h"
#include "cluster/ssh_keys.h"
#include "common/progress.h"
#include "common/spelling.h"
#include "launcher/ops/disk_quotas.h"
#include "launcher/ops/handover.h"
#include "launcher/ops/readiness.h"
#include "launcher/ops/rollout.h"
#include "launcher/ops/sync.h"

static bool open_cluster(const struct cod_accounts_request *request, bool lock, struct cod_remote *ret,
                         struct cod_error *err)
{
	if (!cod_remote_open(&request->target, lock, ret, err))
		return false;

	if (lock)
		return cod_sync(ret, err);

	/* An outline has only one user. */
	if (cod_definition_is_outline(&ret->cluster->record.definition))
		return cod_sync(ret, err);

	cod_sync_if_possible(ret);
	return true;
}

static void copy_users(const struct cod_remote *remote, struct cod_users *ret)
{
	cod_each (user, remote->cluster->spec->users)
		cod_users_add(ret, user);
}

static bool await_nodes(const struct cod_remote *remote, struct cod_error *err)
{
	cod_auto(cod_status, status);
	if (!cod_status_read(remote, &status, err))
		return false;

	size_t busy;
	if (!cod_await_change(remote, &status, false, &busy, err))
		return cod_fail_within(err,
		                       "admin permissions have been revoked on the head, but not yet on every node");
	return true;
}

/* The cluster's spec has been edited, and was @earlier before that. */
static bool hand_over(const struct cod_remote *remote, const struct cod_spec *earlier,
                      const struct cod_restated_user *restated, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!cod_admins_check_change(earlier, cluster->spec, cluster->record.user, err))
		return false;

	cod_rollout_keep_users(cluster);
	if (!cod_hand_over_users(remote, restated, err))
		return false;

	cod_autofree char *loss = cod_admins_describe_loss(earlier, cluster->spec);
	if (!loss)
		return true;

	cod_note("%s", cod_trim(loss));
	return await_nodes(remote, err);
}

static bool unset(const char *key, struct cod_user *user, struct cod_error *err)
{
	cod_autostrings struct cod_strings known = { 0 };
	cod_each_option (option, cod_user_options) {
		if (cod_field_member(&option->field, user) == &user->uid)
			continue;
		if (cod_equal(option->flag.name, key)) {
			cod_field_clear(&option->field, user);
			return true;
		}
		cod_strings_add(&known, option->flag.name);
	}

	cod_autofree char *advice = cod_spelling_advice(key, cod_strings_argv(&known));
	return cod_fail_usage(err, "--unset: there is no setting '%.80s' that can be unset; %s", key, advice);
}

static bool add_keys(const char *source, struct cod_user *user, struct cod_error *err)
{
	cod_autostrings struct cod_strings keys = { 0 };
	if (!cod_ssh_keys_read(source, &keys, err))
		return false;

	cod_each (key, keys)
		cod_keys_put(&user->ssh_keys, *key);
	return true;
}

/* @settings has @option at least once. */
static bool set(const struct cod_option *option, const struct cod_pairs *settings, struct cod_user *user,
                struct cod_error *err)
{
	if (option->type != COD_OPTION_SSH_KEYS)
		return cod_option_set(option, cod_pairs_get(settings, option->flag.name), user, err);

	cod_strings_free(&user->ssh_keys);
	cod_each (setting, *settings)
		if (cod_equal(setting->key, option->flag.name) && !add_keys(setting->value, user, err))
			return false;
	return true;
}

/* Adds to @keys those of the settings that @request names. */
static bool edit_user(const struct cod_accounts_request *request, struct cod_user *user, struct cod_strings *keys,
                      struct cod_error *err)
{
	cod_each (key, request->unset) {
		if (!unset(*key, user, err))
			return false;
		cod_strings_add(keys, *key);
	}

	cod_each_option (option, cod_user_options) {
		if (!cod_pairs_get(&request->settings, option->flag.name))
			continue;
		if (!set(option, &request->settings, user, err))
			return cod_fail_within(err, "--%s", option->flag.name);
		cod_strings_add(keys, option->flag.name);
	}

	cod_each (source, request->added_ssh_keys)
		if (!add_keys(*source, user, err))
			return cod_fail_within(err, "--add-ssh-key");
	return true;
}

static void mention_dropped_keys(const struct cod_user *before, const struct cod_user *user)
{
	cod_autofree char *dropped = cod_keys_fingerprints(&before->ssh_keys, &user->ssh_keys);
	if (dropped)
		cod_note("These SSH keys of %s have been removed: %s. To add a key and keep the others, use "
		         "--add-ssh-key.",
		         user->name, dropped);
}

static bool add(const struct cod_accounts_request *request, const struct cod_remote *remote,
                enum cod_account_change *ret_change, struct cod_error *err)
{
	struct cod_spec *spec = remote->cluster->spec;
	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec);
	struct cod_user *user = cod_users_find(&spec->users, request->user);
	if (!user) {
		user = cod_list_add(&spec->users);
		user->name = cod_copy(request->user);
	}

	cod_auto(cod_user, before);
	cod_schema_copy(&cod_user_schema, user, &before);
	cod_autostrings struct cod_strings keys = { 0 };
	if (!edit_user(request, user, &keys, err))
		return false;
	if (before.uid && before.uid != user->uid)
		return cod_fail_usage(
			err, "%s already has the uid %lld, which owns their files and cannot change; leave out --uid",
			user->name, (long long)before.uid);
	if (!cod_spec_check(spec, err))
		return false;

	if (!cod_users_find(&earlier->users, user->name))
		*ret_change = COD_ACCOUNT_ADDED;
	else
		*ret_change = cod_spec_equal(earlier, spec) ? COD_ACCOUNT_UNCHANGED : COD_ACCOUNT_UPDATED;

	/* What was given holds in Slurm even if cod had it already, since an admin may have changed it with sacctmgr.
	 */
	struct cod_restated_user restated = { .name = user->name, .keys = keys };
	bool returns = !before.uid && cod_named_numbers_find(&spec->derived.former_users, user->name);
	if (!hand_over(remote, earlier, &restated, err))
		return false;

	mention_dropped_keys(&before, user);
	if (user->disk_quota_gb && user->disk_quota_gb != before.disk_quota_gb)
		cod_disk_quotas_ask_and_warn(remote);
	if (returns && !cod_mounts_find(&spec->mounts, "/home"))
		cod_note("%s was removed earlier, so their old .ssh has been renamed to .ssh.before-removal.* in their "
		         "home",
		         user->name);
	return true;
}

bool cod_accounts_add(const struct cod_accounts_request *request, struct cod_users *ret,
                      enum cod_account_change *ret_change, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!open_cluster(request, true, &remote, err))
		return false;
	if (!cod_user_check_name(request->user, err))
		return false;
	if (!add(request, &remote, ret_change, err))
		return false;

	copy_users(&remote, ret);
	return true;
}

static bool remove_user(const char *name, const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_spec *spec = remote->cluster->spec;
	if (!cod_users_find(&spec->users, name))
		return cod_fail(err, COD_ERROR_NOT_FOUND, "cluster %s has no user '%.80s'; 'cod user list' shows them",
		                spec->name, name);

	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec);
	cod_spec_remove_user(spec, name);

	/* If the cluster file still names them, the next update then adds them again. */
	struct cod_user *in_file = cod_users_find(&spec->derived.file_users, name);
	if (in_file) {
		cod_user_clear(in_file);
		cod_list_remove(&spec->derived.file_users, in_file);
	}

	if (hand_over(remote, earlier, &(struct cod_restated_user){ 0 }, err))
		return true;

	if (err->kind == COD_ERROR_BUSY && cod_admins_include(earlier, name))
		cod_error_append(err,
		                 "\nThey are still an admin; revoke that now with: cod user add %s %s --unset admin",
		                 spec->name, name);
	return false;
}

/* The account stays, since it owns /apps. */
static bool end_first_admin(const struct cod_asker *asker, const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_spec *spec = remote->cluster->spec;
	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec);
	spec->derived.launcher_key_is_ended = true;
	cod_strings_free(&spec->admin_ssh_keys);
	if (!cod_admins_check_change(earlier, spec, remote->cluster->record.user, err))
		return false;

	const char *warning = "This permanently revokes the SSH key that cod created at launch, removes the keys of "
			      "ssh-pub-key-path, and ends everything that the user " COD_ADMIN_USER
			      " runs on the head, including any srun";
	if (!cod_ask(asker, warning, err))
		return false;

	return hand_over(remote, earlier, &(struct cod_restated_user){ 0 }, err);
}

bool cod_accounts_remove(const struct cod_accounts_request *request, struct cod_users *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!open_cluster(request, true, &remote, err))
		return false;

	bool is_removed = cod_equal(request->user, COD_ADMIN_USER) ? end_first_admin(request->asker, &remote, err)
	                                                           : remove_user(request->user, &remote, err);
	if (!is_removed)
		return false;

	copy_users(&remote, ret);
	return true;
}

bool cod_accounts_list(const struct cod_accounts_request *request, struct cod_users *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!open_cluster(request, false, &remote, err))
		return false;

	copy_users(&remote, ret);
	return true;
}
