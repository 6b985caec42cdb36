#include "head/directory/refresh.h"

#include "common/clock.h"
#include "head/alerts.h"
#include "head/directory/ldap.h"
#include "head/directory/posix_accounts.h"
#include "head/directory/users.h"
#include "head/setup/nfs_groups.h"
#include "system/setup.h"
#include "system/sssd_conf.h"

#define MEMBERS_MAX 20000
#define TROUBLES_SHOWN 5
/* The groups are read at every run. A member's own entry is read only this often, as there may be thousands. */
#define REVIEW_S 3600
#define EMAIL_PATTERN "[A-Za-z0-9_][A-Za-z0-9._%+-]*@[A-Za-z0-9.-]+"

struct candidate {
	char *name;
	struct cod_strings listed_in; /* the groups that name them */
	bool is_looked_up;
};

struct refresh {
	const struct cod_spec *spec;
	struct cod_directory *directory;
	struct cod_ldap *ldap; /* NULL on an existing machine, which has its own way to the directory */

	struct cod_directory_members old, new;
	struct cod_map old_by_name;
	bool is_review;

	struct cod_posix_accounts groups, users;
	struct cod_strings missing_groups;
	struct cod_map users_by_name;
	struct cod_pairs emails;
	struct cod_map emails_by_name; /* it has each user who has an entry */

	struct cod_strings candidate_names;
	struct cod_map candidates_by_name; /* it owns them */
	struct cod_strings troubles;
};

static void refresh_free(struct refresh *self)
{
	cod_ldap_freep(&self->ldap);
	cod_directory_freep(&self->directory);
	cod_directory_members_clear(&self->old);
	cod_directory_members_clear(&self->new);
	cod_map_free(&self->old_by_name);
	cod_posix_accounts_free(&self->groups);
	cod_posix_accounts_free(&self->users);
	cod_strings_free(&self->missing_groups);
	cod_map_free(&self->users_by_name);
	cod_pairs_free(&self->emails);
	cod_map_free(&self->emails_by_name);
	cod_each (name, self->candidate_names) {
		struct candidate *candidate = cod_map_get(&self->candidates_by_name, *name);
		free(candidate->name);
		cod_strings_free(&candidate->listed_in);
		free(candidate);
	}
	cod_strings_free(&self->candidate_names);
	cod_map_free(&self->candidates_by_name);
	cod_strings_free(&self->troubles);
}

static bool is_launched(const struct refresh *self)
{
	return !self->spec->derived.head_is_existing;
}

static bool read_groups(struct refresh *self, struct cod_error *err)
{
	if (!cod_posix_find_groups(&self->directory->allowed_groups, is_launched(self), &self->groups, err))
		return false;

	cod_autostrings struct cod_strings found = { 0 };
	cod_each (group, self->groups)
		cod_strings_add(&found, group->name);
	cod_each (name, self->directory->allowed_groups)
		if (!cod_directory_groups_have(&found, *name))
			cod_strings_add(&self->missing_groups, *name);
	return true;
}

static struct candidate *candidate_named(struct refresh *self, const char *name)
{
	struct candidate *candidate = cod_map_get(&self->candidates_by_name, name);
	if (candidate)
		return candidate;

	candidate = cod_new(1, sizeof(*candidate));
	candidate->name = cod_copy(name);
	cod_strings_add(&self->candidate_names, name);
	cod_map_put(&self->candidates_by_name, name, candidate);
	return candidate;
}

/* Those who are in the list come first, so that its order stays. */
static void list_candidates(struct refresh *self, const char *visitor)
{
	cod_each (member, self->old.all)
		candidate_named(self, member->name);
	cod_each (group, self->groups)
		cod_each (name, group->members)
			cod_strings_add(&candidate_named(self, *name)->listed_in, group->name);
	if (visitor)
		candidate_named(self, visitor)->is_looked_up = true;
}

static bool needs_looking_up(const struct refresh *self, const struct candidate *candidate)
{
	return self->is_review || candidate->listed_in.count == 0 || !cod_map_get(&self->old_by_name, candidate->name);
}

static bool read_users(struct refresh *self, struct cod_error *err)
{
	self->is_review = cod_seconds_since(self->old.reviewed_at) >= REVIEW_S;
	self->new.reviewed_at = self->is_review ? cod_wall_clock_ms() / COD_SECOND : self->old.reviewed_at;

	cod_autostrings struct cod_strings names = { 0 };
	cod_each (name, self->candidate_names) {
		struct candidate *candidate = candidate_named(self, *name);
		candidate->is_looked_up |= needs_looking_up(self, candidate);
		if (candidate->is_looked_up)
			cod_strings_add(&names, candidate->name);
	}
	if (names.count > MEMBERS_MAX)
		return cod_fail(err, COD_ERROR_TOO_LARGE, "its groups have over %d members", MEMBERS_MAX);

	if (!cod_posix_find_users(&names, is_launched(self), &self->users, err))
		return false;
	if (self->ldap && !cod_ldap_find_users(self->ldap, &names, &self->emails, err))
		return false;

	cod_map_index(&self->users_by_name, self->users, name);
	cod_map_index(&self->emails_by_name, self->emails, key);
	return true;
}

static bool read_directory(struct refresh *self, const char *visitor, struct cod_error *err)
{
	if (is_launched(self) && !cod_ldap_open(self->directory, &self->ldap, err))
		return false;
	if (!read_groups(self, err))
		return false;

	list_candidates(self, visitor);
	return read_users(self, err);
}

/* False for one who does not exist. sssd also knows nobody while it is offline with an empty cache. */
static bool identify(const struct refresh *self, const struct candidate *candidate, struct cod_directory_member *member)
{
	const struct cod_pair *entry = cod_map_get(&self->emails_by_name, candidate->name);
	if (entry)
		cod_set_text(&member->email, cod_matches(entry->value, EMAIL_PATTERN) ? entry->value : NULL);

	const struct cod_posix_account *user = cod_map_get(&self->users_by_name, candidate->name);
	if (user) {
		member->uid = user->uid;
		member->gid = user->gid;
		return true;
	}

	bool is_gone = candidate->is_looked_up && self->ldap && !entry;
	return cod_map_get(&self->old_by_name, candidate->name) && !is_gone;
}

static void find_groups(const struct refresh *self, const struct candidate *candidate,
                        struct cod_directory_member *member)
{
	struct cod_strings groups = { 0 };
	cod_each (group, self->groups)
		if (group->gid == member->gid || cod_strings_contain(&candidate->listed_in, group->name))
			cod_strings_add(&groups, group->name);
	cod_each (name, member->groups)
		if (cod_directory_groups_have(&self->missing_groups, *name))
			cod_strings_add(&groups, *name);

	cod_strings_sort(&groups);
	cod_strings_free(&member->groups);
	member->groups = groups;
}

bool cod_directory_check_uid(const struct cod_spec *spec, const char *name, int64_t uid, struct cod_error *err)
{
	cod_each (former, spec->derived.former_users)
		if (former->value == uid && !cod_equal(former->name, name))
			return cod_fail(err, COD_ERROR_EXISTS,
			                "%s has the uid %lld, which owns the files of former user %s", name,
			                (long long)uid, former->name);
	return true;
}

/* Whoever serves /home from elsewhere may not let this machine's root write there, and then makes the homes. */
static bool make_room(const struct refresh *self, const struct cod_directory_member *member, struct cod_error *err)
{
	if (!cod_matches(member->name, "[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}"))
		return cod_fail(err, COD_ERROR_INVALID, "'%.80s' cannot be a user's name here", member->name);
	if (!is_launched(self))
		return true;
	if (!cod_directory_check_uid(self->spec, member->name, member->uid, err))
		return false;

	return access("/home", W_OK) < 0 || cod_setup_home(member->name, err);
}

static void settle(struct refresh *self, const struct candidate *candidate)
{
	const struct cod_directory_member *old = cod_map_get(&self->old_by_name, candidate->name);
	const struct cod_directory_member stranger = { .name = candidate->name };
	cod_auto(cod_directory_member, member);
	cod_schema_copy(&cod_directory_member_schema, old ?: &stranger, &member);

	bool exists = identify(self, candidate, &member);
	if (exists)
		find_groups(self, candidate, &member);
	else if (candidate->listed_in.count > 0 && cod_map_get(&self->emails_by_name, candidate->name))
		cod_strings_addf(&self->troubles, "%.80s is in a group, but is no user here", candidate->name);
	bool is_admitted = exists && (member.groups.count > 0 || self->directory->allows_everyone);

	/* A failure keeps a newcomer out, and takes nothing from a member. */
	struct cod_error err;
	bool was_read = cod_map_get(&self->users_by_name, member.name) != NULL;
	if (is_admitted && was_read && !make_room(self, &member, &err)) {
		cod_strings_add(&self->troubles, err.message);
		is_admitted = old != NULL;
	}

	if (is_admitted)
		cod_schema_copy(&cod_directory_member_schema, &member, cod_list_add(&self->new.all));
}

static void report_groups(const struct refresh *self)
{
	cod_autofree char *names = cod_strings_join(cod_strings_argv(&self->missing_groups), ", ");
	if (self->missing_groups.count == 0)
		cod_alert_lift(COD_DIRECTORY_ALERT, "groups");
	else
		cod_alert_raise(COD_DIRECTORY_ALERT, "groups",
		                "The head does not find these groups of the directory: %.1000s. Their members keep "
		                "their accounts until the cluster file no longer names them.",
		                names);
}

/* sssd takes a user whom it has not found out of their groups for a while, so only a review lifts the alert. */
static void report_users(const struct refresh *self)
{
	if (self->troubles.count == 0) {
		if (self->is_review)
			cod_alert_lift(COD_DIRECTORY_ALERT, "users");
		return;
	}

	cod_autofree char *list = NULL;
	for (size_t i = 0; i < self->troubles.count && i < TROUBLES_SHOWN; i++)
		cod_append_item(&list, "; ", self->troubles.items[i]);
	cod_alert_raise(COD_DIRECTORY_ALERT, "users",
	                "The cluster cannot take %zu of the directory's users: %s. A user needs a uid and a gid from "
	                "%d to %lld that the cluster does not use itself.",
	                self->troubles.count, cod_printable(list), COD_LOWEST_UID, (long long)cod_highest_usable_id());
}

static bool store(const struct refresh *self, struct cod_error *err)
{
	if (cod_schema_equal(&cod_directory_members_schema, &self->old, &self->new))
		return true;
	if (is_launched(self) && !cod_nfs_groups_forget(err))
		return false;
	if (!cod_file_put(COD_DIRECTORY_CHANGED_MARK, "", 0600, err))
		return false;
	return cod_directory_members_store(&self->new, err);
}

bool cod_directory_refresh(const struct cod_spec *spec, const char *visitor, struct cod_error *err)
{
	cod_cleanup(refresh_free) struct refresh self = { .spec = spec, .directory = cod_directory_in_force(spec) };
	cod_directory_members_load(&self.old);
	cod_map_index(&self.old_by_name, self.old.all, name);

	if (!read_directory(&self, visitor, err)) {
		if (!cod_interrupted())
			cod_alert_raise(COD_DIRECTORY_ALERT, "server",
			                "The directory cannot be read: %s. Its users keep their accounts meanwhile.",
			                err->message);
		return false;
	}
	cod_alert_lift(COD_DIRECTORY_ALERT, "server");

	cod_each (name, self.candidate_names) {
		if (!cod_check_interrupt(err))
			return false;
		settle(&self, candidate_named(&self, *name));
	}

	report_groups(&self);
	report_users(&self);
	return store(&self, err);
}
