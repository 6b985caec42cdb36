#include "cluster/admins.h"

#include "cluster/key_list.h"
#include "cluster/protocol.h"
#include "cluster/section_secrets.h"

static const struct cod_field keys_fields[] = {
	COD_FIELD(struct cod_admin_keys, allowed, "admin_keys", .always = true),
	COD_FIELD(struct cod_admin_keys, ended, "ended_admin_keys"),
	{ 0 },
};

const struct cod_schema cod_admin_keys_schema = { .size = sizeof(struct cod_admin_keys), .fields = keys_fields };

void cod_admin_keys_of(const struct cod_head_keys *keys, const struct cod_spec *spec, struct cod_admin_keys *ret)
{
	struct cod_strings *given = spec->derived.launcher_key_is_ended ? &ret->ended : &ret->allowed;
	cod_strings_extend(given, cod_strings_argv(&keys->admin_keys));
	cod_each (key, spec->admin_ssh_keys)
		cod_strings_add_once(&ret->allowed, *key);
}

void cod_admin_keys_keep_launchers(struct cod_head_keys *keys)
{
	if (keys->admin_keys.count == 0)
		return;

	cod_autofree char *launchers = cod_copy(keys->admin_keys.items[0]);
	cod_strings_free(&keys->admin_keys);
	cod_strings_add(&keys->admin_keys, launchers);
}

bool cod_admins_include(const struct cod_spec *spec, const char *name)
{
	if (!name)
		return !spec->derived.launcher_key_is_ended;
	if (cod_equal(name, COD_ADMIN_USER))
		return spec->admin_ssh_keys.count > 0;

	const struct cod_user *user = cod_users_find(&spec->users, name);
	return user && user->is_admin;
}

/* @name is one of the admins of @spec. */
static const struct cod_strings *keys_of(const struct cod_spec *spec, const char *name)
{
	if (cod_equal(name, COD_ADMIN_USER))
		return &spec->admin_ssh_keys;
	return &cod_users_find(&spec->users, name)->ssh_keys;
}

/* Someone who has no key in the spec gets in with one in their home, which no change touches. */
static bool keeps_a_key(const struct cod_strings *current, const struct cod_strings *wanted)
{
	cod_each (key, *current)
		if (cod_keys_find(wanted, *key))
			return true;
	return current->count == 0;
}

/* @name is one of the admins of @spec. */
static bool is_locked(const struct cod_spec *spec, const char *name)
{
	const struct cod_user *user = name ? cod_users_find(&spec->users, name) : NULL;
	return user && cod_user_is_locked(user);
}

static bool has_lasting_admin(const struct cod_spec *spec)
{
	cod_each (user, spec->users)
		if (cod_user_acts_as_admin(user) && !user->expires)
			return true;
	return cod_admins_include(spec, NULL) || cod_admins_include(spec, COD_ADMIN_USER);
}

bool cod_admins_check_change(const struct cod_spec *current, const struct cod_spec *wanted, const char *name,
                             struct cod_error *err)
{
	if (!cod_admins_include(current, name))
		return true;

	if (!cod_admins_include(wanted, name))
		return cod_fail_usage(err,
		                      "this would revoke your own admin permissions, as %s, and could leave cluster %s "
		                      "with no admin who can log in, so nothing was changed. Ask another admin to do "
		                      "it; create one with 'cod user add USER --admin' and 'cod invite USER'",
		                      name ?: COD_ADMIN_USER, current->name);
	if (is_locked(wanted, name) && !is_locked(current, name))
		return cod_fail_usage(err,
		                      "this would lock you, %s, out, and could leave cluster %s with no admin who can "
		                      "log in, so nothing was changed. Ask another admin to do it",
		                      name, current->name);
	if (has_lasting_admin(current) && !has_lasting_admin(wanted))
		return cod_fail_usage(err,
		                      "every admin of cluster %s would be locked or expire, after which nobody could "
		                      "unlock them, so nothing was changed. Leave one admin without expires",
		                      current->name);
	if (name && !keeps_a_key(keys_of(current, name), keys_of(wanted, name)))
		return cod_fail_usage(err,
		                      "this would remove every SSH key with which you, %s, log in, so nothing was "
		                      "changed. Add the new key first, attach with it, and then remove the old one",
		                      name);
	return true;
}

static void list_losers(const struct cod_spec *current, const struct cod_spec *wanted, char **list)
{
	cod_each (user, current->users) {
		if (!cod_user_acts_as_admin(user))
			continue;
		if (!cod_admins_include(wanted, user->name) || is_locked(wanted, user->name))
			cod_append_item(list, ", ", user->name);
	}

	if (cod_admins_include(current, NULL) && !cod_admins_include(wanted, NULL))
		cod_append_item(list, ", ", "whoever has the SSH key that cod created at launch");

	cod_autofree char *dropped = cod_keys_fingerprints(&current->admin_ssh_keys, &wanted->admin_ssh_keys);
	if (dropped) {
		cod_autofree char *holder = cod_format("whoever has %s", dropped);
		cod_append_item(list, ", ", holder);
	}
}

static bool has_own_texts(const struct cod_spec *spec)
{
	cod_each (group, spec->groups)
		if (group->hook)
			return true;
	return spec->head_hook || spec->user_data.count > 0 || spec->slurm_files.count > 0 || spec->mounts.count > 0;
}

char *cod_admins_describe_loss(const struct cod_spec *current, const struct cod_spec *wanted)
{
	cod_autofree char *losers = NULL;
	list_losers(current, wanted, &losers);
	if (!losers)
		return NULL;

	const char *name = current->name;
	char *text = cod_format(
		"This revokes the admin permissions of %s. As root, they could have copied these secrets:\n", losers);
	cod_append(&text, "  The join token: replace it with 'cod token %s --rotate --revoke'.\n", name);
	cod_append(&text,
	           "  The munge key, and the head's TLS and SSH host keys, which last as long as the cluster: for new "
	           "ones, run 'cod backup create %s' and 'cod-launch --from-backup ID'.\n",
	           name);
	cod_append(&text, "  The private keys in /home/*/.ssh, of which " COD_ADMIN_USER
	                  "'s gives sudo: make new ones, and check each authorized_keys.\n");
	if (current->password_hash)
		cod_append(&text,
		           "  The hash of the console's password: change that password wherever else it is used.\n");
	if (cod_section_secrets_exist(current))
		cod_append(&text, "  The passwords and the webhook in [mail], [directory] and [alerts]: replace each "
		                  "at its source.\n");
	if (has_own_texts(current))
		cod_append(
			&text,
			"  Any secret in your hooks, user-data, mounts and Slurm's files: replace it at its source.\n");

	cod_append(
		&text,
		"cod cannot revoke their access to the provider: with cloud credentials, or an account on the computer "
		"that runs the machines, they can still stop or delete the machines. Revoke that access there.\n");
	return text;
}
