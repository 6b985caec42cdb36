#include "system/used_ids.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "system/setup.h"

#include <grp.h>
#include <poll.h>
#include <pwd.h>

#define LEDGER_VERSION 1
#define HOME_LEDGER COD_HOME_STATE "/ids.json"
/* This copy serves where root cannot write /home. */
#define HEAD_LEDGER COD_MACHINE_STATE "/ids.json"
/* After the first search the ledger has the ids that cod gave out, so only files that an admin brought can be new. */
#define FIRST_SEARCH_MS COD_MINUTE
#define LATER_SEARCH_MS (3 * COD_SECOND)
#define HOLDER_MAX 200

static const char *const use_names[] = {
	[COD_ID_AVOIDED] = "avoided", [COD_ID_FILE] = "file", [COD_ID_FORMER_ACCOUNT] = "account",
	[COD_ID_HOME] = "home",       [COD_ID_USER] = "user", [COD_ID_ACCOUNT] = "account",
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
	for (int use = COD_ID_AVOIDED; use <= COD_ID_USER; use++)
		if (cod_equal(use_names[use], name))
			return (enum cod_id_use)use;
	return COD_ID_AVOIDED;
}

static void read_ledger(const char *path, struct cod_used_ids *ids)
{
	json_auto_t *ledger = NULL;
	struct cod_error err;
	if (!cod_json_load(path, LEDGER_VERSION, &ledger, &err)) {
		if (err.kind != COD_ERROR_NOT_FOUND)
			cod_log("%s; the ids in use are found again from the files", err.message);
		return;
	}
	ids->has_ledger = true;
	ids->files_were_searched |= cod_json_flag(ledger, "files_were_searched");
	cod_json_each (entry, json_object_get(ledger, "ids"))
		cod_used_ids_note(ids, cod_json_integer(entry, "id"), parse_use(cod_json_text(entry, "use")),
		                  cod_json_text(entry, "holder"));
}

static bool store_if_changed(const char *path, const json_t *ledger, struct cod_error *err)
{
	json_auto_t *old = NULL;
	if (cod_json_load(path, LEDGER_VERSION, &old, err) && json_equal(old, ledger))
		return true;
	return cod_json_store(path, ledger, 0600, err);
}

bool cod_used_ids_store(const struct cod_used_ids *ids, struct cod_error *err)
{
	json_auto_t *ledger = json_pack("{s:i, s:b, s:[]}", "version", LEDGER_VERSION, "files_were_searched",
	                                ids->files_were_searched, "ids");
	for (int id = COD_LOWEST_UID; id <= COD_LAST_UID; id++) {
		const struct cod_used_id *item = &ids->items[id];
		if (item->use != COD_ID_FREE)
			json_array_append_new(json_object_get(ledger, "ids"),
			                      json_pack("{s:i, s:s, s:s}", "id", id, "use", use_names[item->use],
			                                "holder", item->holder));
	}
	if (!store_if_changed(HEAD_LEDGER, ledger, err))
		return false;

	struct cod_error refusal;
	if (!cod_folder_make(COD_HOME_STATE, 0755, &refusal) || !store_if_changed(HOME_LEDGER, ledger, &refusal))
		cod_log("the ledger of used ids is kept on the head only: %s", refusal.message);
	return true;
}

static void add_account(json_t *accounts, int64_t id, const char *name)
{
	cod_autofree char *key = cod_format("%lld", (long long)id);
	if (is_in_range(id) && !json_object_get(accounts, key))
		cod_json_set_text(accounts, key, name);
}

json_t *cod_foreign_accounts(void)
{
	json_auto_t *own = json_object();
	json_t *accounts = json_object();
	setpwent();
	for (const struct passwd *user; (user = getpwent());) {
		if (cod_equal(user->pw_gecos, COD_USER_MARK))
			json_object_set_new(own, user->pw_name, json_true());
		else
			add_account(accounts, user->pw_uid, user->pw_name);
	}
	endpwent();

	setgrent();
	for (const struct group *group; (group = getgrent());)
		if (!json_object_get(own, group->gr_name))
			add_account(accounts, group->gr_gid, group->gr_name);
	endgrent();
	return accounts;
}

static void note_accounts(struct cod_used_ids *ids)
{
	json_auto_t *accounts = cod_foreign_accounts();
	const char *id;
	json_t *name;
	json_object_foreach (accounts, id, name)
		cod_used_ids_note(ids, strtoll(id, NULL, 10), COD_ID_ACCOUNT, json_string_value(name));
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

/* cod gives uids out in order. So with no ledger to say, a gap among the homes was a user's whose home is gone. */
static void avoid_gaps(struct cod_used_ids *ids)
{
	int highest = COD_FIRST_UID + COD_USERS_MAX;
	while (highest > COD_FIRST_UID && ids->items[highest].use != COD_ID_HOME)
		highest--;
	for (int id = COD_FIRST_UID; id < highest; id++)
		cod_used_ids_note(ids, id, COD_ID_AVOIDED, "");
}

void cod_used_ids_gather(const json_t *spec, struct cod_used_ids *ret)
{
	*ret = (struct cod_used_ids){ .items = cod_new(COD_LAST_UID + 1, sizeof(*ret->items)) };
	read_ledger(HEAD_LEDGER, ret);
	read_ledger(HOME_LEDGER, ret);
	const char *name;
	json_t *uid;
	json_object_foreach (json_object_get(spec, COD_FORMER_USERS), name, uid)
		cod_used_ids_note(ret, json_integer_value(uid), COD_ID_USER, name);
	note_accounts(ret);
	note_homes(ret);
	if (!ret->has_ledger)
		avoid_gaps(ret);
}

/* A search of one folder by find(1), which can be stopped when a file server hangs. */
struct search {
	const char *folder;
	enum cod_id_use use;
	const char *depth;
	int64_t deadline;
};

/* Takes the whole "UID GID PATH" records out of @unread. */
static void note_owners(struct cod_used_ids *ids, enum cod_id_use use, struct cod_bytes *unread)
{
	char *record = unread->data, *end = unread->data + unread->size;
	for (char *last; (last = memchr(record, '\0', (size_t)(end - record))); record = last + 1) {
		char *rest;
		int64_t uid = strtoll(record, &rest, 10);
		int64_t gid = strtoll(rest, &rest, 10);
		cod_used_ids_note(ids, uid, use, rest + strspn(rest, " "));
		cod_used_ids_note(ids, gid, use, rest + strspn(rest, " "));
	}
	unread->size = (size_t)(end - record);
	memmove(unread->data, record, unread->size + 1);
}

static bool run_search(struct cod_used_ids *ids, const struct search *search, struct cod_error *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return cod_fail_errno(err, "cannot make a pipe: %m");
	cod_autoclose int found = ends[0], output = ends[1];
	/* A squashed root may not enter the homes, and find would say so of each. */
	cod_autoclose int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct cod_command command = { .argv = COD_ARGV("find", "-H", search->folder, "-maxdepth", search->depth,
		                                        "-printf", "%U %G %p\\0"),
		                       .output = output,
		                       .errors = nowhere };
	pid_t pid;
	if (!cod_process_start(&command, &pid, err))
		return false;
	cod_closep(&output);

	cod_cleanup(cod_bytes_free) struct cod_bytes unread = { 0 };
	while (cod_now_ms() < search->deadline && !cod_interrupted()) {
		char block[64 * COD_KIB];
		if (poll(&(struct pollfd){ .fd = found, .events = POLLIN }, 1, 100) <= 0)
			continue;
		ssize_t count = read(found, block, sizeof(block));
		if (count <= 0)
			break;
		cod_bytes_append(&unread, block, (size_t)count);
		note_owners(ids, search->use, &unread);
	}
	cod_process_stop(pid, COD_SECOND);
	return cod_check_interrupt(err);
}

/* The top levels come first, so that one large tree does not use up the time before its neighbours are seen. */
static bool search_folder(struct cod_used_ids *ids, const char *folder, enum cod_id_use use, int64_t limit_ms,
                          struct cod_error *err)
{
	struct search search = { folder, use, "2", cod_now_ms() + limit_ms };
	if (!run_search(ids, &search, err))
		return false;
	search.depth = "4096";
	return run_search(ids, &search, err);
}

bool cod_used_ids_search_files(struct cod_used_ids *ids, const json_t *spec, struct cod_error *err)
{
	const json_t *mounts = json_object_get(spec, "mounts");
	int64_t limit_ms = ids->files_were_searched ? LATER_SEARCH_MS : FIRST_SEARCH_MS;
	for (const char *const *folder = COD_SHARED_FOLDERS; *folder; folder++)
		if (!cod_json_find(mounts, "path", *folder) && !search_folder(ids, *folder, COD_ID_FILE, limit_ms, err))
			return false;
	cod_json_each (mount, mounts)
		if (!search_folder(ids, cod_json_text(mount, "path"), COD_ID_AVOIDED, LATER_SEARCH_MS, err))
			return false;
	ids->files_were_searched = true;
	return true;
}
