#include "head/slurm/accounting.h"

#include "cluster/protocol.h"
#include "cluster/site.h"
#include "common/clock.h"
#include "common/process.h"
#include "discovery/host.h"
#include "head/slurm/scontrol.h"

#include <pwd.h>

#define CONFIG COD_SLURM_FOLDER "/slurmdbd.conf"
#define LOAD_FILE COD_MACHINE_RUN "/accounts"
#define DEFAULT_ACCOUNT "users"
#define PATIENCE_MS (10 * COD_MINUTE)

/* It proves itself to MariaDB by its uid, on a Unix socket, so there is no password. */
static const char settings[] = "# Written by cod-head at each boot; changes made here are lost.\n"
			       "DbdHost=localhost\n"
			       "SlurmUser=" COD_HEAD_USER "\n"
			       "PidFile=/run/slurmdbd/slurmdbd.pid\n"
			       "StorageType=accounting_storage/mysql\n"
			       "StorageHost=localhost\n"
			       "StorageUser=" COD_HEAD_USER "\n"
			       "StorageLoc=" COD_ACCOUNTING_DATABASE "\n";

bool cod_accounting_configure(const json_t *spec, struct cod_error *err)
{
	(void)spec;
	const struct passwd *user = getpwnam(COD_HEAD_USER);
	return cod_file_put(CONFIG, settings, 0600, err) &&
	       ((user && chown(CONFIG, user->pw_uid, user->pw_gid) == 0) ||
	        cod_fail(err, errno, "cannot set the owner of " CONFIG ": %m"));
}

static bool sacctmgr(const char *const *words, char **ret_output, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "sacctmgr", "--immediate", "--noheader", "--parsable2");
	cod_strings_extend(&argv, words);
	return cod_process_run(&(struct cod_command){ .argv = cod_strings_argv(&argv), .timeout_ms = PATIENCE_MS },
	                       ret_output, err);
}

static const char *account_of(const json_t *user)
{
	return json_string_value(json_object_get(user, "account")) ?: DEFAULT_ACCOUNT;
}

/* -1 lifts a cap. */
static long long cap(const json_t *user, const char *key)
{
	return json_object_get(user, key) ? cod_json_integer(user, key) : -1;
}

/* On an existing machine they are its own, with whatever the spec says of them. */
static json_t *users_of(const json_t *spec)
{
	if (!cod_json_flag(spec, COD_EXISTING))
		return json_incref(json_object_get(spec, "users"));
	json_auto_t *own = cod_host_users();
	json_t *users = json_array(), *uid;
	const char *name;
	cod_json_each (user, json_object_get(spec, "users")) {
		if (getpwnam(cod_json_text(user, "name")))
			json_array_append(users, user);
		json_object_del(own, cod_json_text(user, "name"));
	}
	json_object_del(own, COD_HEAD_USER);
	json_object_foreach (own, name, uid)
		json_array_append_new(users, json_pack("{s:s}", "name", name));
	return users;
}

/* In the format of `sacctmgr dump`. One call loads it, where a call for each user would take minutes for a class. */
static char *describe(const json_t *spec)
{
	char *text = cod_format("Cluster - '%s'\nParent - 'root'\n", cod_json_text(spec, "name"));
	if (!cod_json_flag(spec, COD_EXISTING))
		cod_append(&text, "User - '" COD_ADMIN_USER "':DefaultAccount='root':AdminLevel='Administrator'\n");
	json_auto_t *accounts = json_pack("[s]", "root"), *users = users_of(spec);
	cod_json_each (user, users) {
		const char *account = account_of(user);
		if (!cod_json_contains(accounts, account)) {
			json_array_append_new(accounts, json_string(account));
			cod_append(&text, "Parent - 'root'\nAccount - '%s'\n", account);
		}
		cod_append(&text,
		           "Parent - '%s'\nUser - "
		           "'%s':DefaultAccount='%s':Fairshare=%lld:MaxJobs=%lld:MaxSubmitJobs=%lld:GrpTRES=cpu=%lld",
		           account, cod_json_text(user, "name"), account,
		           json_object_get(user, "shares") ? cap(user, "shares") : 1, cap(user, "max-jobs"),
		           cap(user, "max-submit"), cap(user, "max-cpus"));
		cod_append(&text, ",gres/gpu=%lld\n", cap(user, "max-gpus"));
	}
	return text;
}

static bool remove_former_users(const json_t *spec, struct cod_error *err)
{
	const json_t *former = json_object_get(spec, "former-users");
	cod_autofree char *known = NULL, *names = NULL;
	if (json_object_size(former) > 0 && !sacctmgr(COD_ARGV("list", "user", "format=user"), &known, err))
		return false;
	for (char *rest = known, *name; (name = strsep(&rest, "\n"));)
		if (json_object_get(former, name) && !cod_json_find(json_object_get(spec, "users"), "name", name))
			cod_append_item(&names, ",", name);
	return !names || sacctmgr(COD_ARGV("delete", "user", names), NULL, err);
}

bool cod_accounting_follow(const json_t *spec, struct cod_error *err)
{
	/* slurmctld enters the cluster and its kinds of resource, which caps name. */
	struct cod_backoff backoff = { 20, 500 };
	for (int64_t deadline = cod_now_ms() + PATIENCE_MS;
	     !cod_slurm_is_listening() || !cod_run(err, "scontrol", "ping");)
		if (cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_keep_going(err) &&
			       cod_fail(err, ETIMEDOUT, "slurmctld does not come up; see 'cod logs'");
	cod_autofree char *text = describe(spec);
	return cod_file_put(LOAD_FILE, text, 0600, err) && sacctmgr(COD_ARGV("load", "file=" LOAD_FILE), NULL, err) &&
	       remove_former_users(spec, err);
}
