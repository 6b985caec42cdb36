#include "cluster/users.h"

#include "cluster/protocol.h"
#include "cluster/spec.h"

#define CAP .type = COD_OPTION_COUNT, .max = INT32_MAX, .needs_accounting = true

const struct cod_option cod_user_options[] = {
	{ .flag = { "ssh-key", "FILE", "their SSH public keys, in place of any that they have" },
	  .type = COD_OPTION_SSH_KEYS },
	{ .flag = { "uid", "N", "instead of that of their home, or the next free one from 2001" },
	  .type = COD_OPTION_COUNT,
	  .min = COD_LOWEST_UID,
	  .max = COD_LAST_UID },
	{ .flag = { "account", "NAME", "their account in Slurm, instead of 'users'" },
	  .pattern = COD_NAME_PATTERN,
	  .rule = COD_NAME_RULE,
	  .needs_accounting = true },
	{ .flag = { "shares", "N", "their weight in the fair share of that account, instead of 1" }, CAP },
	{ .flag = { "max-jobs", "N", "how many of their jobs may run at once" }, CAP },
	{ .flag = { "max-submit", "N", "how many may be running or queued" }, CAP },
	{ .flag = { "max-cpus", "N", "how many CPUs their jobs may have in all" }, CAP },
	{ .flag = { "max-gpus", "N", "and how many GPUs" }, CAP },
	{ .flag = { 0 } },
};

bool cod_user_check_name(const char *name, struct cod_error *err)
{
	if (cod_matches(name, "root|munge|nobody|" COD_ADMIN_USER "|" COD_HEAD_USER))
		return cod_fail_usage(err, "the machines have a user %s already; choose another name", name);
	return cod_matches(name, "[a-z_][a-z0-9_.-]{0,31}") ||
	       cod_fail_usage(
		       err,
		       "'%.80s' cannot name a user: use a lower-case letter, then up to 31 of those, digits and _ . -",
		       name);
}

void cod_users_append(json_t *spec, json_t *user)
{
	if (!json_object_get(spec, "users"))
		json_object_set_new(spec, "users", json_array());
	json_array_append_new(json_object_get(spec, "users"), user);
}

void cod_users_retire(json_t *spec, const char *name, json_t *uid)
{
	if (!uid)
		return;
	if (!json_object_get(spec, COD_FORMER_USERS))
		json_object_set_new(spec, COD_FORMER_USERS, json_object());
	json_object_set(json_object_get(spec, COD_FORMER_USERS), name, uid);
}

static bool complete_user(const json_t *spec, json_t *user, json_t *taken, struct cod_error *err)
{
	const char *name = cod_json_text(user, "name");
	if (!cod_user_check_name(name, err))
		return false;
	if (!cod_options_complete(user, cod_user_options, err))
		return cod_fail_within(err, "user %s", name);
	for (const struct cod_option *option = cod_user_options; option->flag.name; option++)
		if (option->needs_accounting && json_object_get(user, option->flag.name) &&
		    !cod_json_flag(spec, "accounting"))
			return cod_fail_usage(err, "user %s: %s needs a cluster with accounting = yes", name,
			                      option->flag.name);
	cod_autofree char *uid = cod_json_dump(json_object_get(user, "uid") ?: json_null());
	if (json_object_get(taken, name))
		return cod_fail_usage(err, "there is a user %s already", name);
	if (json_object_get(user, "uid") && json_object_get(taken, uid) && !cod_equal(cod_json_text(taken, uid), name))
		return cod_fail_usage(err, "user %s: uid %s is %s's; choose another", name, uid,
		                      cod_json_text(taken, uid));
	json_object_set_new(taken, name, json_true());
	if (json_object_get(user, "uid"))
		cod_json_set_text(taken, uid, name);
	return true;
}

/* A removed user's files keep their owner, so that uid is never another's. */
bool cod_users_complete(json_t *spec, struct cod_error *err)
{
	const json_t *users = json_object_get(spec, "users");
	json_auto_t *taken = json_object(); /* names, and by uid whose it is */
	const char *former_name;
	json_t *former_uid;
	if (json_array_size(users) > COD_USERS_MAX)
		return cod_fail_usage(err, "a cluster can have up to %d users", COD_USERS_MAX);
	json_object_foreach (json_object_get(spec, COD_FORMER_USERS), former_name, former_uid) {
		cod_autofree char *uid = cod_json_dump(former_uid);
		cod_json_set_text(taken, uid, former_name);
	}
	cod_json_each (user, users)
		if (!complete_user(spec, user, taken, err))
			return false;
	return true;
}

bool cod_users_agree(const json_t *asked, const json_t *kept)
{
	json_auto_t *completed = json_deep_copy(asked);
	cod_json_each (user, completed)
		if (!json_object_get(user, "uid"))
			json_object_set(user, "uid", json_object_get(json_array_get(kept, user_index), "uid"));
	return json_equal(completed, kept);
}
