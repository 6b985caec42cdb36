#include "cluster/users.h"

#include "cluster/defaults.h"
#include "cluster/mail.h"
#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/map.h"
#include "common/text_file.h"

#include <time.h>

#define USER(member, key, ...)                                                                                         \
	.field = COD_FIELD(struct cod_user, member, key, .read = cod_option_read), .flag = { key, __VA_ARGS__ }
#define LIMIT .type = COD_OPTION_COUNT, .max = INT32_MAX, .needs_accounting = true, .change = COD_IN_PLACE

/* Scripts read this as one text, so it is one however many accounts there are. */
static json_t *write_accounts(const struct cod_field *field, const void *user)
{
	const struct cod_strings *accounts = cod_field_member(field, user);
	cod_autofree char *text = cod_strings_join(cod_strings_argv(accounts), ", ");
	return accounts->count > 0 ? json_string(text) : NULL;
}

static bool check_full_name(const char *name, struct cod_error *err)
{
	if (!cod_text_is_utf8(name))
		return cod_fail_usage(err, "the name is not in UTF-8");

	/* A terminal obeys U+0080 to U+009F as it does ASCII's control characters. */
	for (const unsigned char *at = (const unsigned char *)name; *at; at++)
		if (at[0] == 0xc2 && at[1] < 0xa0)
			return cod_fail_usage(err, "the name has a control character in it");
	return true;
}

/* The end of the day @date, in seconds since 1970; 0 if the calendar has no such day. */
static int64_t end_of_day(const char *date)
{
	struct tm day = { 0 };
	if (!strptime(date, "%Y-%m-%d", &day))
		return 0;

	/* timegm() moves a day such as 30 February into the next month. */
	int month = day.tm_mon;
	int64_t start = timegm(&day);
	return day.tm_mon == month && start >= 0 ? start + 24 * COD_HOUR / COD_SECOND : 0;
}

static bool check_date(const char *date, struct cod_error *err)
{
	if (!end_of_day(date))
		return cod_fail_usage(err, "'%s' is not valid: use a day that exists, as YEAR-MONTH-DAY", date);
	return true;
}

const struct cod_option cod_user_options[] = {
	{ USER(ssh_keys, "ssh-key", "FILE", "the user's SSH public keys, which replace any earlier ones"),
	  .type = COD_OPTION_SSH_KEYS, .change = COD_IN_PLACE },
	{ USER(uid, "uid", "N", "the user's uid",
	       .implied = "the owner of their home, or the next unused one from " COD_TEXT_OF(COD_FIRST_UID)),
	  .type = COD_OPTION_COUNT, .min = COD_LOWEST_UID, .max = COD_LAST_UID },
	{ USER(is_admin, "admin", NULL, "make the user an admin, with sudo, Slurm's admin level and every cod command"),
	  .type = COD_OPTION_SWITCH, .change = COD_IN_PLACE },
	{ USER(full_name, "full-name", "TEXT", "the user's full name"), .change = COD_IN_PLACE,
	  .pattern = "[^[:cntrl:]]+", .max = 256, .rule = "one line of text", .check = check_full_name },
	{ USER(email, "email", "ADDRESS", "where the user's mail goes"), .change = COD_IN_PLACE, COD_EMAIL_OPTION },
	{ USER(expires, "expires", "DATE", "the last day, in UTC, before the user is locked"), .change = COD_IN_PLACE,
	  .pattern = "[0-9]{4}-[0-9]{2}-[0-9]{2}", .rule = "a date such as 2030-06-30", .check = check_date },
	{ USER(is_locked, "locked", NULL, "lock the user: end their sessions, refuse their logins and hold their jobs"),
	  .type = COD_OPTION_SWITCH, .change = COD_IN_PLACE },
	{ USER(projects, "projects", "PROJECT,...", "the projects that the user is a member of"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, .pattern = COD_NAME_PATTERN, .rule = COD_NAME_RULE },
	{ USER(disk_quota_gb, "disk-quota", "GB", "how much the user may store"), COD_DISK_QUOTA_OPTION },
	{ .field = COD_FIELD(struct cod_user, accounts, "account", .read = cod_option_read, .write = write_accounts),
	  .flag = { "account", "NAME,...", "the user's Slurm accounts, of which the first is their default",
	            .implied = COD_DEFAULT_ACCOUNT },
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_LIST,
	  .pattern = COD_NAME_PATTERN,
	  .rule = COD_NAME_RULE,
	  .needs_accounting = true },
	{ USER(shares, "shares", "N", "the user's fair-share weight within their account",
	       .implied = COD_TEXT_OF(COD_DEFAULT_SHARES)),
	  LIMIT },
	{ USER(max_jobs, "max-jobs", "N", "how many jobs the user may run at once in each account"), LIMIT },
	{ USER(max_submit, "max-submit", "N", "how many jobs the user may have running or queued in each account"),
	  LIMIT },
	{ USER(max_cpus, "max-cpus", "N", "how many CPUs the user's running jobs may have in each account"), LIMIT },
	{ USER(max_gpus, "max-gpus", "N", "how many GPUs the user's running jobs may have in each account"), LIMIT },
	{ .flag = { 0 } },
};

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_user, name, "name", .always = true),
	COD_LIST(struct cod_user, origins, NULL, &cod_origin_schema),
	{ 0 },
};

static const struct cod_field *next_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_user_options, COD_OF_CLUSTER, previous);
}

static bool complete(void *object, struct cod_error *err)
{
	const struct cod_user *user = object;
	return cod_user_check_name(user->name ?: "", err);
}

const struct cod_schema cod_user_schema = {
	.size = sizeof(struct cod_user),
	.fields = fields,
	.next_field = next_option,
	.complete = complete,
};

const struct cod_option *cod_user_option(const char *key)
{
	cod_each_option (option, cod_user_options)
		if (cod_equal(option->flag.name, key))
			return option;
	abort();
}

bool cod_user_check_name(const char *name, struct cod_error *err)
{
	if (cod_matches(name, "root|munge|nobody|" COD_ADMIN_USER "|" COD_HEAD_USER))
		return cod_fail_usage(err, "the machines have a user %s already; choose another name", name);
	if (!cod_matches(name, "[a-z_][a-z0-9_.-]{0,31}"))
		return cod_fail_usage(err,
		                      "'%.80s' is not a valid name for a user: use a lower-case letter, then up to 31 "
		                      "of those, digits and _ . -",
		                      name);
	return true;
}

bool cod_user_has_expired(const struct cod_user *user)
{
	return user->expires && cod_wall_clock_ms() / COD_SECOND >= end_of_day(user->expires);
}

bool cod_user_is_locked(const struct cod_user *user)
{
	return user->is_locked || cod_user_has_expired(user);
}

bool cod_user_acts_as_admin(const struct cod_user *user)
{
	return user->is_admin && !cod_user_is_locked(user);
}

const char *cod_user_default_account(const struct cod_user *user)
{
	return user->accounts.count > 0 ? user->accounts.items[0] : COD_DEFAULT_ACCOUNT;
}

bool cod_user_is_in_account(const struct cod_user *user, const char *account)
{
	return cod_equal(cod_user_default_account(user), account) || cod_strings_contain(&user->accounts, account);
}

struct cod_user *cod_users_find(const struct cod_users *users, const char *name)
{
	cod_each (user, *users)
		if (cod_equal(user->name, name))
			return user;
	return NULL;
}

struct cod_user *cod_users_add(struct cod_users *users, const struct cod_user *user)
{
	/* It is copied first, since it may be in the list, which moves as it grows. */
	struct cod_user copy;
	cod_schema_copy(&cod_user_schema, user, &copy);

	struct cod_user *added = cod_list_add(users);
	*added = copy;
	return added;
}

void cod_users_clear(struct cod_users *users)
{
	cod_schema_clear_list(&cod_user_schema, users);
}

static bool check_without_accounting(const struct cod_user *user, struct cod_error *err)
{
	cod_each_option (option, cod_user_options) {
		if (option->needs_accounting && !cod_field_is_zero(&option->field, user)) {
			cod_fail_usage(err, "user %s: %s needs a cluster with accounting = yes", user->name,
			               option->flag.name);
			cod_error_set_origin(err, cod_origins_find(&user->origins, option));
			return false;
		}
	}
	return true;
}

/* @owners has the names of users, by their uids in decimal. */
static void note_owner(struct cod_map *owners, int64_t uid, const char *name)
{
	cod_autofree char *key = cod_format("%lld", (long long)uid);
	cod_map_put(owners, key, name);
}

static bool claim_uid(struct cod_map *owners, const struct cod_user *user, struct cod_error *err)
{
	cod_autofree char *key = cod_format("%lld", (long long)user->uid);
	const char *owner = cod_map_get(owners, key);
	if (owner && !cod_equal(owner, user->name)) {
		cod_fail_usage(err, "user %s: uid %s is %s's; choose another", user->name, key, owner);
		return cod_fail_at(err, user, uid);
	}
	note_owner(owners, user->uid, user->name);
	return true;
}

bool cod_users_check(const struct cod_users *users, const struct cod_named_numbers *former, bool has_accounting,
                     struct cod_error *err)
{
	if (users->count > COD_USERS_MAX)
		return cod_fail_usage(err, "a cluster can have up to %d users", COD_USERS_MAX);

	/* A removed user's files keep their owner, so that uid is never another's. */
	cod_automap struct cod_map owners = { 0 };
	cod_each (uid, *former)
		note_owner(&owners, uid->value, uid->name);

	cod_automap struct cod_map seen = { 0 };
	cod_each (user, *users) {
		if (!cod_user_check_name(user->name, err))
			return false;
		if (!has_accounting && !check_without_accounting(user, err))
			return false;
		if (cod_map_get(&seen, user->name))
			return cod_fail_usage(err, "there is a user %s already", user->name);
		if (user->uid && !claim_uid(&owners, user, err))
			return false;
		cod_map_put(&seen, user->name, user);
	}
	return true;
}

bool cod_users_agree(const struct cod_users *asked, const struct cod_users *kept)
{
	if (asked->count != kept->count)
		return false;

	for (size_t i = 0; i < asked->count; i++) {
		struct cod_user completed = asked->items[i];
		if (!completed.uid)
			completed.uid = kept->items[i].uid;
		if (!cod_schema_equal(&cod_user_schema, &completed, &kept->items[i]))
			return false;
	}
	return true;
}
