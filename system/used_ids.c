#include "system/used_ids.h"

#include "cluster/protocol.h"
#include "common/log.h"
#include "common/map.h"
#include "system/project_groups.h"
#include "system/setup.h"
#include "system/user_entries.h"

#include <grp.h>
#include <pwd.h>

#define HOME_HISTORY COD_HOME_STATE "/ids.json"
#define HOLDER_MAX 200

struct stored_id {
	int64_t id;
	char *use, *holder;
};

struct history {
	bool files_were_searched;
	struct {
		struct stored_id *items;
		size_t count;
	} ids;
};

static const struct cod_field id_fields[] = {
	COD_FIELD(struct stored_id, id, "id"),
	COD_FIELD(struct stored_id, use, "use"),
	COD_FIELD(struct stored_id, holder, "holder", .always = true),
	{ 0 },
};
static const struct cod_schema id_schema = { .size = sizeof(struct stored_id), .fields = id_fields };

static const struct cod_field history_fields[] = {
	COD_FIELD(struct history, files_were_searched, "files_were_searched", .always = true),
	COD_LIST(struct history, ids, "ids", &id_schema, .always = true),
	{ 0 },
};
static const struct cod_schema history_schema = { .size = sizeof(struct history),
	                                          .fields = history_fields,
	                                          .version = 1 };

COD_DEFINE_CLEAR(history)

static const char *const use_names[] = {
	[COD_ID_AVOIDED] = "avoided", [COD_ID_FILE] = "file", [COD_ID_FORMER_ACCOUNT] = "account",
	[COD_ID_HOME] = "home",       [COD_ID_USER] = "user", [COD_ID_ACCOUNT] = "account",
	[COD_ID_PROJECT] = "project",
};

static bool is_in_range(int64_t id)
{
	return id >= COD_LOWEST_UID && id <= COD_LAST_UID;
}

void cod_used_ids_note(struct cod_used_ids *ids, int64_t id, enum cod_id_use use, const char *holder)
{
	if (!is_in_range(id) || ids->items[id].use >= use)
		return;
	struct cod_used_id *item = &ids->items[id];
	free(item->holder);
	*item = (struct cod_used_id){ use, cod_printable(cod_format("%.*s", HOLDER_MAX, holder)) };
}

void cod_used_ids_free(struct cod_used_ids *ids)
{
	for (int id = 0; ids->items && id <= COD_LAST_UID; id++)
		free(ids->items[id].holder);
	free(cod_take(ids->items));
}

/* An account that was read back is a former one, until the machine is seen to have it. */
static enum cod_id_use parse_use(const char *name)
{
	for (int use = COD_ID_AVOIDED; use <= COD_ID_PROJECT; use++)
		if (cod_equal(use_names[use], name))
			return (enum cod_id_use)use;
	return COD_ID_AVOIDED;
}

static void read_history(const char *path, struct cod_used_ids *ids)
{
	cod_auto(history, history);
	struct cod_error err;
	if (!cod_schema_load(&history_schema, path, &history, &err)) {
		if (err.kind != COD_ERROR_NOT_FOUND)
			cod_log("%s; the ids in use are found again from the files", err.message);
		return;
	}

	ids->has_history = true;
	ids->files_were_searched |= history.files_were_searched;
	cod_each (entry, history.ids)
		cod_used_ids_note(ids, entry->id, parse_use(entry->use), entry->holder ?: "");
}

static bool store_if_changed(const char *path, const struct history *history, struct cod_error *err)
{
	cod_auto(history, old);
	if (cod_schema_load(&history_schema, path, &old, err) && cod_schema_equal(&history_schema, &old, history))
		return true;
	return cod_schema_store(&history_schema, history, path, 0600, err);
}

bool cod_used_ids_store(const struct cod_used_ids *ids, struct cod_error *err)
{
	cod_auto(history, history);
	history.files_were_searched = ids->files_were_searched;
	for (int id = COD_LOWEST_UID; id <= COD_LAST_UID; id++) {
		const struct cod_used_id *item = &ids->items[id];
		if (item->use != COD_ID_FREE)
			*cod_list_add(&history.ids) =
				(struct stored_id){ id, cod_copy(use_names[item->use]), cod_copy(item->holder) };
	}

	if (!store_if_changed(COD_USED_IDS_PATH, &history, err))
		return false;

	struct cod_error refusal;
	if (!cod_folder_make(COD_HOME_STATE, 0755, &refusal) || !store_if_changed(HOME_HISTORY, &history, &refusal))
		cod_log("the list of used ids is kept on the head only: %s", refusal.message);
	return true;
}

static void add_account(struct cod_pairs *accounts, struct cod_map *seen, int64_t id, const char *name)
{
	cod_autofree char *key = cod_format("%lld", (long long)id);
	if (!is_in_range(id) || cod_map_get(seen, key))
		return;

	cod_map_put(seen, key, seen);
	cod_pairs_add(accounts, key, name);
}

void cod_used_ids_foreign_accounts(struct cod_pairs *ret)
{
	cod_automap struct cod_map own_names = { 0 };
	cod_automap struct cod_map seen_ids = { 0 };
	setpwent();
	for (const struct passwd *user; (user = getpwent());) {
		if (cod_user_entry_is_own(user->pw_gecos ?: ""))
			cod_map_put(&own_names, user->pw_name, &own_names);
		else
			add_account(ret, &seen_ids, user->pw_uid, user->pw_name);
	}
	endpwent();

	setgrent();
	for (const struct group *group; (group = getgrent());)
		if (!cod_map_get(&own_names, group->gr_name) && !cod_equal(group->gr_passwd, COD_PROJECT_MARK))
			add_account(ret, &seen_ids, group->gr_gid, group->gr_name);
	endgrent();
}

static void note_accounts(struct cod_used_ids *ids)
{
	cod_autopairs struct cod_pairs accounts = { 0 };
	cod_used_ids_foreign_accounts(&accounts);
	cod_each (account, accounts)
		cod_used_ids_note(ids, strtoll(account->key, NULL, 10), COD_ID_ACCOUNT, account->value);
}

static void note_homes(struct cod_used_ids *ids)
{
	cod_cleanup(cod_strings_free) struct cod_strings names = { 0 };
	cod_folder_list("/home", &names);
	for (size_t i = 0; i < names.count; i++) {
		cod_autofree char *path = cod_format("/home/%s", names.items[i]);
		struct stat status;
		if (*names.items[i] == '.' || stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
			continue;
		cod_used_ids_note(ids, status.st_uid, COD_ID_HOME, names.items[i]);
		cod_used_ids_note(ids, status.st_gid, COD_ID_AVOIDED, path);
	}
}

/* cod gives uids out in order. So with no history to say, a gap among the homes was a user's whose home is gone. */
static void avoid_gaps(struct cod_used_ids *ids)
{
	int highest = COD_FIRST_UID + COD_USERS_MAX;
	while (highest > COD_FIRST_UID && ids->items[highest].use != COD_ID_HOME)
		highest--;
	for (int id = COD_FIRST_UID; id < highest; id++)
		cod_used_ids_note(ids, id, COD_ID_AVOIDED, "");
}

void cod_used_ids_gather(const struct cod_spec *spec, struct cod_used_ids *ret)
{
	*ret = (struct cod_used_ids){ .items = cod_new(COD_LAST_UID + 1, sizeof(*ret->items)) };
	read_history(COD_USED_IDS_PATH, ret);
	read_history(HOME_HISTORY, ret);

	cod_each (former, spec->derived.former_users)
		cod_used_ids_note(ret, former->value, COD_ID_USER, former->name);
	/* The users get their uids first, and must leave the gids that the projects ask for. */
	cod_each (project, spec->projects)
		cod_used_ids_note(ret, project->gid, COD_ID_AVOIDED, "");
	note_accounts(ret);
	note_homes(ret);

	if (!ret->has_history)
		avoid_gaps(ret);
}

/* A directory such as LDAP may answer for an id without listing it. */
static bool is_free(const struct cod_used_ids *ids, int id)
{
	return ids->items[id].use == COD_ID_FREE && !getpwuid((uid_t)id) && !getgrgid((gid_t)id);
}

int cod_used_ids_next_free(const struct cod_used_ids *ids, int start)
{
	int id = start;
	while (id <= COD_LAST_UID && !is_free(ids, id))
		id++;
	return id;
}
