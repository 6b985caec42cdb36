#include "head/slurm/accounting.h"

#include "cluster/protocol.h"
#include "cluster/site.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "discovery/host.h"
#include "head/slurm/associations.h"
#include "head/slurm/scontrol.h"

#include <pwd.h>

#define CONFIG COD_SLURM_FOLDER "/slurmdbd.conf"
/*
 * What slurmdbd was last given: "private_data", and "users" by name. A user there has their settings, and perhaps
 * "restated" (keys) and "closed" (the accounts that they have left, which still have jobs of theirs).
 */
#define GIVEN COD_MACHINE_STATE "/accounting.json"
#define GIVEN_VERSION 1
#define DEFAULT_ACCOUNT "users"
/* Slurm looks at this limit only when a job is submitted. */
#define CLOSED "GrpSubmitJobs=0"
#define REOPENED "GrpSubmitJobs=-1"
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

/* A user's settings, as sacctmgr names them. Those that are resources go into GrpTRES. */
static const struct limit {
	const char *key, *name;
	bool is_resource;
	long long lifted;
} limits[] = {
	{ "shares", "Fairshare", false, 1 },          { "max-jobs", "MaxJobs", false, -1 },
	{ "max-submit", "MaxSubmitJobs", false, -1 }, { "max-cpus", "cpu", true, -1 },
	{ "max-gpus", "gres/gpu", true, -1 },
};

struct following {
	const char *cluster;
	struct cod_associations database;
	json_t *given; /* its "users" */
};

static const char *private_data(const json_t *spec)
{
	return cod_slurm_setting(spec, "PrivateData") ?: "";
}

bool cod_accounting_configure(const json_t *spec, struct cod_error *err)
{
	cod_autofree char *text = cod_copy(settings);
	if (*private_data(spec))
		cod_append(&text, "PrivateData=\"%s\"\n", private_data(spec));
	if (!cod_file_put(CONFIG, text, 0600, err))
		return false;
	const struct passwd *user = getpwnam(COD_HEAD_USER);
	if (!user || chown(CONFIG, user->pw_uid, user->pw_gid) < 0)
		return cod_fail_errno(err, "cannot set the owner of " CONFIG ": %m");
	return true;
}

static const char *account_of(const json_t *user)
{
	return json_string_value(json_object_get(user, "account")) ?: DEFAULT_ACCOUNT;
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

/* With no record, every user's settings are given again, and nothing is lifted. */
static json_t *load_given(void)
{
	json_t *given = NULL;
	if (!cod_json_load(GIVEN, GIVEN_VERSION, &given, &(struct cod_error){ 0 }))
		given = json_pack("{s:i}", "version", GIVEN_VERSION);
	if (!json_is_object(json_object_get(given, "users")))
		json_object_set_new(given, "users", json_object());
	return given;
}

bool cod_accounting_restate(const json_t *restated, struct cod_error *err)
{
	json_auto_t *given = load_given();
	json_t *user = json_object_get(json_object_get(given, "users"), cod_json_text(restated, "name"));
	if (!user)
		return true;
	json_object_set(user, "restated", json_object_get(restated, "keys"));
	return cod_json_store(GIVEN, given, 0600, err);
}

bool cod_accounting_has_closed_accounts(void)
{
	json_auto_t *given = load_given();
	const char *name;
	json_t *user;
	json_object_foreach (json_object_get(given, "users"), name, user)
		if (json_array_size(json_object_get(user, "closed")) > 0)
			return true;
	return false;
}

/* @last is the user as slurmdbd was last given them, or NULL. */
static bool is_due(const json_t *last, const json_t *user, const char *key)
{
	const json_t *before = json_object_get(last, key), *now = json_object_get(user, key);
	return cod_json_contains(json_object_get(last, "restated"), key) || (before != now && !json_equal(before, now));
}

static bool needs_visit(const json_t *last, const json_t *user)
{
	bool due = !last || json_object_get(last, "restated") || is_due(last, user, "account");
	for (size_t i = 0; i < COD_COUNT(limits); i++)
		due |= is_due(last, user, limits[i].key);
	return due;
}

/* With @all, also those that the user has and that have not changed. */
static char *due_limits(const json_t *last, const json_t *user, bool all)
{
	char *text = cod_copy("");
	cod_autofree char *resources = NULL;
	for (const struct limit *limit = limits; limit < limits + COD_COUNT(limits); limit++) {
		if (!is_due(last, user, limit->key) && !(all && json_object_get(user, limit->key)))
			continue;
		long long value =
			json_object_get(user, limit->key) ? cod_json_integer(user, limit->key) : limit->lifted;
		cod_autofree char *item = cod_format("%s=%lld", limit->name, value);
		if (limit->is_resource)
			cod_append_item(&resources, ",", item);
		else
			cod_append(&text, ":%s", item);
	}
	if (resources)
		cod_append(&text, ":GrpTRES=%s", resources);
	return text;
}

static bool refresh(struct following *self, struct cod_error *err)
{
	cod_associations_free(&self->database);
	return cod_associations_read(self->cluster, &self->database, err);
}

/* An account that is there may have been given another parent since, so it gets no line. */
static bool add_accounts(struct following *self, const json_t *users, struct cod_error *err)
{
	json_auto_t *added = json_pack("[s]", "root");
	cod_autofree char *lines = NULL;
	cod_json_each (user, users) {
		const char *account = account_of(user);
		if (cod_json_contains(added, account) || cod_associations_have(&self->database, account, NULL))
			continue;
		json_array_append_new(added, json_string(account));
		cod_append(&lines, "Parent - 'root'\nAccount - '%s'\n", account);
	}
	return cod_associations_load(self->cluster, lines, err);
}

static bool modify_user(const char *name, const char *account, const char *setting, struct cod_error *err)
{
	cod_autofree char *who = cod_format("name=%s", name), *where = cod_format("account=%s", account);
	return cod_sacctmgr(COD_ARGV("modify", "user", "where", who, where, "set", setting), err);
}

static bool has_setting(const struct following *self, const char *name, const char *account, const char *setting)
{
	for (size_t i = 0; i < self->database.count; i++) {
		const struct cod_association *item = &self->database.items[i];
		if (cod_equal(item->user, name) && cod_equal(item->account, account) && strstr(item->settings, setting))
			return true;
	}
	return false;
}

/* The limits that the user has in @from go with them, whoever set those. */
static bool copy_associations(struct following *self, const char *name, const char *from, const char *to,
                              struct cod_error *err)
{
	cod_autofree char *lines = NULL;
	for (size_t i = 0; i < self->database.count; i++) {
		const struct cod_association *item = &self->database.items[i];
		if (cod_equal(item->user, name) && cod_equal(item->account, from))
			cod_append(&lines, "Parent - '%s'\nUser - '%s'%s\n", to, name, item->settings);
	}
	return cod_associations_load(self->cluster, lines, err) && refresh(self, err);
}

static void forget_closed(json_t *last, const char *account)
{
	json_t *closed = json_object_get(last, "closed");
	for (size_t i = json_array_size(closed); i-- > 0;)
		if (cod_equal(json_string_value(json_array_get(closed, i)), account))
			json_array_remove(closed, i);
}

/* The first half of a move. The old account is closed only once the new one has its limits and is the default. */
static bool begin_move(struct following *self, json_t *last, const json_t *user, struct cod_error *err)
{
	const char *name = cod_json_text(user, "name"), *from = account_of(last), *to = account_of(user);
	bool returns = cod_json_contains(json_object_get(last, "closed"), to);
	if (returns && has_setting(self, name, to, ":" CLOSED) && !modify_user(name, to, REOPENED, err))
		return false;
	if ((returns || !cod_associations_have(&self->database, to, name)) &&
	    !copy_associations(self, name, from, to, err))
		return false;

	forget_closed(last, to);
	if (!json_object_get(last, "closed"))
		json_object_set_new(last, "closed", json_array());
	json_array_append_new(json_object_get(last, "closed"), json_string(from));
	return true;
}

/* The accounts that the user has left get the same caps, for the jobs that are still there. */
static void describe_user(const struct following *self, const json_t *last, const json_t *user, char **lines)
{
	const char *name = cod_json_text(user, "name"), *account = account_of(user);
	bool arrives = !cod_equal(account_of(last), account) || !cod_associations_have(&self->database, account, name);
	cod_autofree char *changed = due_limits(last, user, false), *own = due_limits(last, user, arrives);
	cod_append(lines, "Parent - '%s'\nUser - '%s'", account, name);
	if (!cod_associations_have(&self->database, NULL, name))
		cod_append(lines, ":DefaultAccount='%s'", account);
	cod_append(lines, "%s\n", own);
	cod_json_each (closed, *changed ? json_object_get(last, "closed") : NULL)
		if (cod_associations_have(&self->database, json_string_value(closed), name))
			cod_append(lines, "Parent - '%s'\nUser - '%s'%s\n", json_string_value(closed), name, changed);
}

/* `sacctmgr load` does not tell slurmctld of a new default properly. */
static bool set_default_account(const struct following *self, const json_t *user, struct cod_error *err)
{
	const char *name = cod_json_text(user, "name"), *account = account_of(user);
	cod_autofree char *who = cod_format("name=%s", name), *setting = cod_format("DefaultAccount=%s", account);
	cod_autofree char *as_dumped = cod_format(":DefaultAccount='%s'", account);
	if (!cod_associations_have(&self->database, NULL, name) || has_setting(self, name, account, as_dumped))
		return true;
	return cod_sacctmgr(COD_ARGV("modify", "user", "where", who, "set", setting), err);
}

/*
 * Slurm lets nobody change the account of a scrontab's job, so the table is submitted again. If that fails, as when it
 * names the old account, the entries stay as they are.
 */
static void resubmit_scrontab(const char *name)
{
	cod_autofree char *table = NULL;
	cod_autoclose int input = -1;
	struct cod_error err;
	struct cod_command list = { .argv = COD_ARGV("scrontab", "-l"), .user = name, .folder = "/" };
	if (!cod_process_run(&list, &table, &err) || !cod_process_input(table, &input, &err))
		return;
	struct cod_command submit = { .argv = COD_ARGV("scrontab", "-"), .user = name, .folder = "/", .input = input };
	if (!cod_process_run(&submit, NULL, &err))
		cod_log("the scrontab of %s stays in their old account: %s", name, err.message);
}

static void remember(struct following *self, const json_t *user)
{
	const char *name = cod_json_text(user, "name");
	json_t *now = json_object();
	json_object_set(now, "account", json_object_get(user, "account"));
	for (size_t i = 0; i < COD_COUNT(limits); i++)
		json_object_set(now, limits[i].key, json_object_get(user, limits[i].key));
	json_object_set(now, "closed", json_object_get(json_object_get(self->given, name), "closed"));
	json_object_set_new(self->given, name, now);
}

static bool give_users(struct following *self, const json_t *users, struct cod_error *err)
{
	cod_autofree char *lines = NULL;
	if (!add_accounts(self, users, err))
		return false;
	cod_json_each (user, users) {
		json_t *last = json_object_get(self->given, cod_json_text(user, "name"));
		if (last && !cod_equal(account_of(last), account_of(user)) && !begin_move(self, last, user, err))
			return false;
		describe_user(self, last, user, &lines);
	}
	if (!cod_associations_load(self->cluster, lines, err))
		return false;
	cod_json_each (user, users) {
		const json_t *last = json_object_get(self->given, cod_json_text(user, "name"));
		if (is_due(last, user, "account") && !set_default_account(self, user, err))
			return false;
		if (last && !cod_equal(account_of(last), account_of(user)))
			resubmit_scrontab(cod_json_text(user, "name"));
		remember(self, user);
	}
	return true;
}

static bool list_jobs(const char *name, const char *account, const char *states, char **ret_jobs, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--format=%A", "--user", name,
		                                        "--account", account, states) };
	return cod_process_run(&command, ret_jobs, err);
}

/* One that Slurm does not let go runs where it is. */
static bool move_waiting_jobs(const char *name, const char *from, const char *to, struct cod_error *err)
{
	cod_autofree char *jobs = NULL, *commands = NULL;
	cod_autoclose int input = -1;
	if (!list_jobs(name, from, "--states=PENDING", &jobs, err))
		return false;
	for (char *rest = jobs, *job; (job = strsep(&rest, "\n")) && *job;)
		cod_append(&commands, "update JobId=%s Account=%s\n", job, to);
	if (!commands)
		return true;
	if (!cod_process_input(commands, &input, err))
		return false;
	cod_process_run(
		&(struct cod_command){ .argv = COD_ARGV("scontrol"), .input = input, .timeout_ms = PATIENCE_MS }, NULL,
		err);
	return cod_check_interrupt(err);
}

/* Slurm would never start the jobs of an association that is gone, so one that has any only takes no more. */
static bool leave_account(struct following *self, const json_t *user, const char *account, bool *ret_gone,
                          struct cod_error *err)
{
	const char *name = cod_json_text(user, "name");
	cod_autofree char *jobs = NULL;
	if ((*ret_gone = !cod_associations_have(&self->database, account, name)))
		return true;
	if (!has_setting(self, name, account, ":" CLOSED) && !modify_user(name, account, CLOSED, err))
		return false;
	if (!move_waiting_jobs(name, account, account_of(user), err) || !list_jobs(name, account, NULL, &jobs, err))
		return false;
	cod_autofree char *who = cod_format("name=%s", name), *where = cod_format("account=%s", account);
	/* slurmdbd refuses while it has not heard of the end of a job. The head tries again later. */
	*ret_gone = !*cod_trim(jobs) && cod_sacctmgr(COD_ARGV("delete", "user", "where", who, where), err);
	return cod_check_interrupt(err);
}

static bool leave_closed_accounts(struct following *self, const json_t *users, struct cod_error *err)
{
	cod_json_each (user, users) {
		json_t *closed = json_object_get(json_object_get(self->given, cod_json_text(user, "name")), "closed");
		for (size_t i = json_array_size(closed); i-- > 0;) {
			bool gone;
			if (!leave_account(self, user, json_string_value(json_array_get(closed, i)) ?: "", &gone, err))
				return false;
			if (gone)
				json_array_remove(closed, i);
		}
	}
	return true;
}

/* They cannot log in, so if slurmdbd still counts a job of theirs as running, this can wait for the next time. */
static void remove_former_users(struct following *self, const json_t *spec)
{
	const char *name;
	json_t *uid;
	json_object_foreach (json_object_get(spec, COD_FORMER_USERS), name, uid) {
		struct cod_error err;
		cod_autofree char *who = cod_format("name=%s", name);
		if (cod_json_find(json_object_get(spec, "users"), "name", name))
			continue;
		if (!cod_associations_have(&self->database, NULL, name) ||
		    cod_sacctmgr(COD_ARGV("delete", "user", "where", who), &err))
			json_object_del(self->given, name);
		else
			cod_log("%s stays in the accounting for now: %s", name, err.message);
	}
}

/* A database that has no user but root is a new one, whatever was given to an earlier. */
static bool is_new_database(const struct cod_associations *database)
{
	for (size_t i = 0; i < database->count; i++)
		if (database->items[i].user && !cod_equal(database->items[i].user, "root"))
			return false;
	return true;
}

static bool add_admin(const struct following *self, const json_t *spec, struct cod_error *err)
{
	if (cod_json_flag(spec, COD_EXISTING) || cod_associations_have(&self->database, NULL, COD_ADMIN_USER))
		return true;
	return cod_associations_load(
		self->cluster,
		"Parent - 'root'\nUser - '" COD_ADMIN_USER "':DefaultAccount='root':AdminLevel='Administrator'\n", err);
}

static void following_free(struct following *self)
{
	cod_associations_free(&self->database);
}

static bool follow_users(const json_t *spec, json_t *given, struct cod_error *err)
{
	cod_cleanup(following_free) struct following self = { .cluster = cod_json_text(spec, "name"),
		                                              .given = json_object_get(given, "users") };
	if (!refresh(&self, err))
		return false;
	if (is_new_database(&self.database))
		json_object_clear(self.given);

	json_auto_t *users = users_of(spec), *due = json_array();
	cod_json_each (user, users)
		if (needs_visit(json_object_get(self.given, cod_json_text(user, "name")), user))
			json_array_append(due, user);
	if (!give_users(&self, due, err) || !add_admin(&self, spec, err))
		return false;
	/* Stored before an account is closed, so that a run after an interruption does not copy that to the new one. */
	if (json_array_size(due) > 0 && !cod_json_store(GIVEN, given, 0600, err))
		return false;
	remove_former_users(&self, spec);
	return leave_closed_accounts(&self, users, err);
}

/* slurmctld enters the cluster and its kinds of resource, which caps name. */
static bool await_slurmctld(struct cod_error *err)
{
	struct cod_backoff backoff = { 20, 500 };
	for (int64_t deadline = cod_now_ms() + PATIENCE_MS;
	     !cod_slurm_is_listening() || !cod_run(err, "scontrol", "ping");) {
		cod_autofree char *failure = cod_file_text(COD_DAEMON_FAILURE_PATH);
		if (failure)
			return cod_fail(err, COD_ERROR_FAILED, "%s", failure);
		if (cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err) &&
			       cod_fail(err, COD_ERROR_TIMEOUT, "slurmctld does not come up; see 'cod logs'");
	}
	return true;
}

bool cod_accounting_follow(const json_t *spec, struct cod_error *err)
{
	if (!await_slurmctld(err))
		return false;
	json_auto_t *given = load_given();
	bool is_outdated = !cod_equal(cod_json_text(given, "private_data"), private_data(spec));
	if (is_outdated && !cod_sacctmgr(COD_ARGV("reconfigure"), err))
		return false;
	cod_json_set_text(given, "private_data", private_data(spec));
	return follow_users(spec, given, err) && cod_json_store(GIVEN, given, 0600, err);
}
