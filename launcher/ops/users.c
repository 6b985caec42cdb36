#include "launcher/ops/users.h"

#include "cluster/admins.h"
#include "cluster/key_list.h"
#include "cluster/protocol.h"
#include "cluster/ssh_keys.h"
#include "common/progress.h"
#include "common/spelling.h"
#include "launcher/ops/disk_quotas.h"
#include "launcher/ops/user_change.h"

typedef bool change_function(const struct cod_users_request *request, const struct cod_remote *remote,
                             struct cod_users_result *result, struct cod_error *err);

void cod_users_result_free(struct cod_users_result *result)
{
	cod_users_clear(&result->users);
	cod_strings_free(&result->chosen);
	cod_strings_free(&result->changed);
}

/* @change is NULL for a list. */
static bool run(const struct cod_users_request *request, change_function *change, struct cod_users_result *ret,
                struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_user_change_open(&request->target, change != NULL, &remote, err))
		return false;
	if (change && !change(request, &remote, ret, err))
		return false;

	ret->has_accounting = remote.cluster->spec->accounting;
	cod_each (user, remote.cluster->spec->users)
		cod_users_add(&ret->users, user);
	return true;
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
static bool edit_user(const struct cod_users_request *request, struct cod_user *user, struct cod_strings *keys,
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

static bool add(const struct cod_users_request *request, const struct cod_remote *remote,
                struct cod_users_result *result, struct cod_error *err)
{
	const char *name = request->names.items[0];
	if (!cod_user_check_name(name, err))
		return false;

	struct cod_spec *spec = remote->cluster->spec;
	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec);
	struct cod_user *user = cod_users_find(&spec->users, name);
	if (!user) {
		user = cod_list_add(&spec->users);
		user->name = cod_copy(name);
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

	result->is_new = !cod_users_find(&earlier->users, name);
	cod_strings_add(&result->chosen, name);
	if (!cod_spec_equal(earlier, spec))
		cod_strings_add(&result->changed, name);

	/* What was given holds in Slurm even if cod had it already, since an admin may have changed it with sacctmgr.
	 */
	struct cod_restated_user restated = { .name = user->name, .keys = keys };
	bool returns = !before.uid && cod_named_numbers_find(&spec->derived.former_users, user->name);
	if (!cod_user_change_hand_over(remote, earlier, &restated, request->asker, err))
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

/* Some members of an account are left out of what is done to it as a whole. */
struct exception {
	bool (*applies)(const struct cod_users_request *request, const struct cod_user *user);
	const char *reason;
};

#define DIRECTORY_ADVICE                                                                                               \
	"cod does not lock, unlock or remove the users of [directory]; change their groups in the directory"

/* Those whom the directory lets in through no account's group are in the default account. */
static bool may_have_directory_users(const struct cod_spec *spec, const char *name)
{
	if (!spec->directory)
		return false;

	const struct cod_slurm_account *account = cod_slurm_accounts_find(&spec->accounts, name);
	if (account && account->directory_groups.count > 0)
		return true;

	bool admits_others = spec->directory->allows_everyone || spec->directory->allowed_groups.count > 0;
	return admits_others && cod_equal(name, COD_DEFAULT_ACCOUNT);
}

static bool choose_members(const struct cod_users_request *request, const struct cod_spec *spec,
                           const struct exception *exception, struct cod_strings *ret, struct cod_error *err)
{
	cod_autostrings struct cod_strings left_out = { 0 };
	cod_each (user, spec->users)
		if (cod_user_is_in_account(user, request->account))
			cod_strings_add(exception->applies(request, user) ? &left_out : ret, user->name);

	bool has_none = ret->count == 0 && left_out.count == 0;
	bool is_from_directory = may_have_directory_users(spec, request->account);
	if (has_none && is_from_directory)
		return cod_fail(err, COD_ERROR_NOT_FOUND,
		                "account %s has none of the cluster's own users, and " DIRECTORY_ADVICE,
		                request->account);
	if (has_none)
		return cod_fail(err, COD_ERROR_NOT_FOUND,
		                "cluster %s has no user in account '%.80s'; 'cod user list' shows their accounts",
		                spec->name, request->account);

	cod_autofree char *names = cod_user_names_text(&left_out);
	if (left_out.count > 0)
		cod_note("This leaves out %s, %s.", names, exception->reason);
	if (is_from_directory)
		cod_note("This leaves out the directory's users in account %s, as " DIRECTORY_ADVICE ".",
		         request->account);
	return true;
}

static bool choose(const struct cod_users_request *request, const struct cod_spec *spec,
                   const struct exception *exception, struct cod_strings *ret, struct cod_error *err)
{
	if (request->account)
		return choose_members(request, spec, exception, ret, err);

	cod_autostrings struct cod_strings unknown = { 0 };
	cod_each (name, request->names)
		if (cod_users_find(&spec->users, *name))
			cod_strings_add_once(ret, *name);
		else
			cod_strings_addf(&unknown, "'%.80s'", *name);

	cod_autofree char *names = cod_user_names_text(&unknown);
	if (unknown.count == 0)
		return true;

	cod_fail(err, COD_ERROR_NOT_FOUND, "cluster %s has no user%s %s; 'cod user list' shows them", spec->name,
	         cod_plural((int64_t)unknown.count), names);
	if (spec->directory)
		cod_error_append(err, "\n" DIRECTORY_ADVICE);
	return false;
}

/* A command that is run again finds the users changed, and maybe not yet their jobs. */
static bool hand_over_locks(const struct cod_users_request *request, const struct cod_remote *remote,
                            const struct cod_spec *earlier, struct cod_error *err)
{
	if (cod_spec_equal(earlier, remote->cluster->spec))
		return cod_user_change_follow_locks(remote, err);
	return cod_user_change_hand_over(remote, earlier, NULL, request->asker, err);
}

static bool is_admin(const struct cod_users_request *request, const struct cod_user *user)
{
	(void)request;
	return user->is_admin;
}

static bool lock(const struct cod_users_request *request, const struct cod_remote *remote,
                 struct cod_users_result *result, struct cod_error *err)
{
	if (cod_strings_contain(&request->names, COD_ADMIN_USER))
		return cod_fail_usage(err, "the first admin cannot be locked; another admin can revoke their keys with "
		                           "'cod user remove " COD_ADMIN_USER "'");

	struct cod_spec *spec = remote->cluster->spec;
	struct exception exception = { is_admin, "as an admin is locked only by name" };
	if (!choose(request, spec, &exception, &result->chosen, err))
		return false;

	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec);
	cod_each (name, result->chosen) {
		struct cod_user *user = cod_users_find(&spec->users, *name);
		if (!user->is_locked)
			cod_strings_add(&result->changed, *name);
		user->is_locked = true;
	}
	return hand_over_locks(request, remote, earlier, err);
}

static bool stays_expired(const struct cod_users_request *request, const struct cod_user *user)
{
	return !request->expires && cod_user_has_expired(user);
}

/* By account, the date is only for those who have an earlier one, so that nobody's stay is cut short. */
static bool takes_new_date(const struct cod_users_request *request, const struct cod_user *user)
{
	if (!request->expires)
		return false;
	return !request->account || (user->expires && strcmp(user->expires, request->expires) < 0);
}

static bool unlock_user(const struct cod_users_request *request, struct cod_user *user, struct cod_error *err)
{
	user->is_locked = false;
	if (takes_new_date(request, user))
		cod_set_text(&user->expires, request->expires);
	if (cod_user_has_expired(user))
		return cod_fail_usage(err,
		                      "the last day of %s was %s; give a later one with --expires DATE, or none with "
		                      "'cod user add %s --unset expires'",
		                      user->name, user->expires, user->name);
	return true;
}

static bool unlock(const struct cod_users_request *request, const struct cod_remote *remote,
                   struct cod_users_result *result, struct cod_error *err)
{
	if (request->expires && !cod_option_check_text(cod_user_option("expires"), request->expires, err))
		return cod_fail_within(err, "--expires");

	struct cod_spec *spec = remote->cluster->spec;
	struct exception exception = { stays_expired,
		                       "whose last day has passed; give a later one with --expires DATE" };
	if (!choose(request, spec, &exception, &result->chosen, err))
		return false;

	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec);
	cod_each (name, result->chosen) {
		struct cod_user *user = cod_users_find(&spec->users, *name);
		if (cod_user_is_locked(user))
			cod_strings_add(&result->changed, *name);
		if (!unlock_user(request, user, err))
			return false;
	}
	return hand_over_locks(request, remote, earlier, err);
}

static bool belongs_elsewhere(const struct cod_users_request *request, const struct cod_user *user)
{
	(void)request;
	return user->is_admin || user->accounts.count > 1;
}

static bool ask_about_removal(const struct cod_users_request *request, const struct cod_spec *spec,
                              const struct cod_strings *chosen, struct cod_error *err)
{
	cod_autofree char *names = cod_user_names_text(chosen);
	cod_autofree char *question = cod_format(
		"This removes %zu user%s of account %s from cluster %s, ends their processes and keeps their "
		"homes: %s",
		chosen->count, cod_plural((int64_t)chosen->count), request->account, spec->name, names);
	return cod_ask(request->asker, question, err);
}

static void take_out(struct cod_spec *spec, const char *name)
{
	cod_spec_remove_user(spec, name);

	/* If the cluster file still names them, the next update then adds them again. */
	struct cod_user *in_file = cod_users_find(&spec->derived.file_users, name);
	if (in_file) {
		cod_user_clear(in_file);
		cod_list_remove(&spec->derived.file_users, in_file);
	}
}

/* The head has refused, as someone has jobs. */
static void advise_on_jobs(const struct cod_users_request *request, const struct cod_spec *earlier,
                           const struct cod_strings *chosen, struct cod_error *err)
{
	if (request->account && earlier->accounting)
		cod_error_append(err,
		                 "\nTo end every job of the account, run: cod exec %s --root -- scancel --account=%s",
		                 earlier->name, request->account);

	cod_each (name, *chosen)
		if (cod_admins_include(earlier, *name))
			cod_error_append(
				err, "\n%s is still an admin; revoke that now with: cod user add %s %s --unset admin",
				*name, earlier->name, *name);
}

static bool remove_users(const struct cod_users_request *request, const struct cod_remote *remote,
                         struct cod_users_result *result, struct cod_error *err)
{
	struct cod_spec *spec = remote->cluster->spec;
	struct exception exception = { belongs_elsewhere,
		                       "as an admin or a member of another account too is removed only by name" };
	if (!choose(request, spec, &exception, &result->chosen, err))
		return false;
	if (result->chosen.count == 0)
		return true;
	if (request->account && !ask_about_removal(request, spec, &result->chosen, err))
		return false;

	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec);
	cod_each (name, result->chosen) {
		take_out(spec, *name);
		cod_strings_add(&result->changed, *name);
	}
	if (cod_user_change_hand_over(remote, earlier, NULL, request->asker, err))
		return true;

	if (err->kind == COD_ERROR_BUSY)
		advise_on_jobs(request, earlier, &result->chosen, err);
	return false;
}

/* The account stays, since it owns /apps. */
static bool end_first_admin(const struct cod_users_request *request, const struct cod_remote *remote,
                            struct cod_users_result *result, struct cod_error *err)
{
	if (request->names.count > 1)
		return cod_fail_usage(err, "remove " COD_ADMIN_USER ", the first admin, in a command of its own");

	struct cod_spec *spec = remote->cluster->spec;
	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec);
	spec->derived.launcher_key_is_ended = true;
	cod_strings_free(&spec->admin_ssh_keys);
	if (!cod_admins_check_change(earlier, spec, remote->cluster->record.user, err))
		return false;

	const char *warning = "This permanently revokes the SSH key that cod created at launch, removes the keys of "
			      "ssh-pub-key-path, and ends everything that the user " COD_ADMIN_USER
			      " runs on the head, including any srun";
	if (!cod_ask(request->asker, warning, err))
		return false;

	cod_strings_add(&result->chosen, COD_ADMIN_USER);
	cod_strings_add(&result->changed, COD_ADMIN_USER);
	return cod_user_change_hand_over(remote, earlier, NULL, request->asker, err);
}

bool cod_users_op_add(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err)
{
	return run(request, add, ret, err);
}

bool cod_users_op_lock(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err)
{
	return run(request, lock, ret, err);
}

bool cod_users_op_unlock(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err)
{
	return run(request, unlock, ret, err);
}

bool cod_users_op_remove(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err)
{
	bool is_first_admin = cod_strings_contain(&request->names, COD_ADMIN_USER);
	return run(request, is_first_admin ? end_first_admin : remove_users, ret, err);
}

bool cod_users_op_list(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err)
{
	return run(request, NULL, ret, err);
}
