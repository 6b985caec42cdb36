#include "head/setup/uids.h"

#include "common/file.h"
#include "common/map.h"
#include "head/setup/directory.h"

struct settling {
	const struct cod_spec *spec;
	struct cod_used_ids *ids;
	struct cod_map earlier; /* by name, the item of the ids that the history has for it */
	const char **owners;    /* by uid, the user of the spec who has it */
	bool has_searched;
	int next;
};

static void settling_free(struct settling *self)
{
	cod_map_free(&self->earlier);
	free((void *)self->owners);
}

static struct cod_map index_by_name(const struct cod_used_ids *ids)
{
	struct cod_map by_name = { 0 };
	for (int id = COD_LOWEST_UID; id <= COD_LAST_UID; id++) {
		const struct cod_used_id *used = &ids->items[id];
		if (used->use == COD_ID_USER || (used->use == COD_ID_HOME && !cod_map_get(&by_name, used->holder)))
			cod_map_put(&by_name, used->holder, used);
	}
	return by_name;
}

/* 0 if the name has had none. */
static int64_t earlier_uid(const struct settling *self, const char *name)
{
	const struct cod_used_id *used = cod_map_get(&self->earlier, name);
	return used ? used - self->ids->items : 0;
}

/* 0 if there is no such home, or if it is root's. */
static int64_t owner_of_home(const char *name)
{
	cod_autofree char *home = cod_format("/home/%s", name);
	struct stat status;
	return stat(home, &status) == 0 ? status.st_uid : 0;
}

static bool refuse(const char *name, int64_t uid, const struct cod_used_id *used, struct cod_error *err)
{
	cod_fail(err, COD_ERROR_EXISTS, "user %s: uid %lld ", name, (long long)uid);
	if (used->use == COD_ID_FILE)
		cod_error_append(err, "owns %s", used->holder);
	else if (used->use == COD_ID_HOME)
		cod_error_append(err, "is %s's, the owner of /home/%s", used->holder, used->holder);
	else if (used->use == COD_ID_ACCOUNT)
		cod_error_append(err, "is %s's, a user or group that cod did not make", used->holder);
	else
		cod_error_append(err, "is or was %s's", used->holder);
	return false;
}

static void give(struct settling *self, struct cod_user *user, int64_t uid)
{
	const char *name = user->name;
	int64_t earlier = earlier_uid(self, name);
	if (earlier && earlier != uid && !self->owners[earlier])
		self->ids->items[earlier].use = COD_ID_FORMER_ACCOUNT;
	free(self->ids->items[uid].holder);
	self->ids->items[uid] = (struct cod_used_id){ COD_ID_USER, cod_copy(name) };
	self->owners[uid] = name;
	user->uid = uid;
}

/* Only root can make or rename a folder in /home, so its name counts for more than the history does. */
static bool take_uid_of_home(struct settling *self, struct cod_user *user, int64_t uid, struct cod_error *err)
{
	const char *name = user->name;
	int64_t asked = user->uid;
	if (uid < COD_LOWEST_UID || uid > COD_LAST_UID)
		return cod_fail(err, COD_ERROR_EXISTS,
		                "user %s: /home/%s belongs to uid %lld, and a user's is from %d to %d; move it away",
		                name, name, (long long)uid, COD_LOWEST_UID, COD_LAST_UID);
	if (asked && asked != uid)
		return cod_fail(
			err, COD_ERROR_EXISTS,
			"user %s: /home/%s belongs to uid %lld, not to %lld; leave out the uid, or move it away", name,
			name, (long long)uid, (long long)asked);

	const struct cod_used_id *used = &self->ids->items[uid];
	bool has_other_home = used->use == COD_ID_USER && owner_of_home(used->holder) == uid;
	bool is_anothers = used->use == COD_ID_ACCOUNT || used->use == COD_ID_PROJECT;
	bool is_in_use = self->owners[uid] || is_anothers || has_other_home;
	if (is_in_use && !cod_equal(used->holder, name)) {
		refuse(name, uid, used, err);
		cod_error_append(err, ", and owns /home/%s too; give that folder to another uid, or move it away",
		                 name);
		return false;
	}
	give(self, user, uid);
	return true;
}

static bool search_files_once(struct settling *self, struct cod_error *err)
{
	if (self->has_searched)
		return true;
	self->has_searched = true;
	return cod_used_ids_search_files(self->ids, self->spec, err);
}

static bool take_asked_uid(struct settling *self, struct cod_user *user, struct cod_error *err)
{
	const char *name = user->name;
	int64_t uid = user->uid;
	const struct cod_used_id *used = &self->ids->items[uid];
	if (!cod_equal(used->holder, name) && !search_files_once(self, err))
		return false;
	if (used->use > COD_ID_AVOIDED && !cod_equal(used->holder, name)) {
		refuse(name, uid, used, err);
		cod_error_append(err, "; leave out the uid, or if it is the same person, make /home/%s with that owner",
		                 name);
		return false;
	}
	give(self, user, uid);
	return true;
}

static bool pick_uid(struct settling *self, struct cod_user *user, struct cod_error *err)
{
	const char *name = user->name;
	int64_t earlier = earlier_uid(self, name);
	if (earlier && !self->owners[earlier]) {
		give(self, user, earlier);
		return true;
	}

	if (!search_files_once(self, err))
		return false;
	self->next = cod_used_ids_next_free(self->ids, self->next);
	if (self->next > COD_LAST_UID)
		return cod_fail(err, COD_ERROR_NO_SPACE, "user %s: every uid from %d to %d has been used", name,
		                COD_FIRST_UID, COD_LAST_UID);
	give(self, user, self->next);
	return true;
}

static bool is_settled(const struct settling *self, const struct cod_user *user)
{
	return cod_equal(self->owners[user->uid], user->name);
}

bool cod_uids_settle(struct cod_spec *spec, struct cod_used_ids *ids, struct cod_error *err)
{
	cod_cleanup(settling_free) struct settling self = { .spec = spec,
		                                            .ids = ids,
		                                            .earlier = index_by_name(ids),
		                                            .owners = cod_new(COD_LAST_UID + 1, sizeof(char *)),
		                                            .next = COD_FIRST_UID };

	/* The strongest claims come first, so that the order of the users does not matter. */
	cod_each (user, spec->users) {
		int64_t uid = user->uid;
		if (uid && uid == earlier_uid(&self, user->name) && ids->items[uid].use == COD_ID_USER)
			give(&self, user, uid);
	}

	cod_each (user, spec->users)
		if (spec->directory && !is_settled(&self, user) && !cod_head_directory_check_newcomer(user, err))
			return false;

	cod_each (user, spec->users) {
		int64_t owner = owner_of_home(user->name);
		if (owner && !is_settled(&self, user) && !take_uid_of_home(&self, user, owner, err))
			return false;
	}

	cod_each (user, spec->users)
		if (user->uid && !is_settled(&self, user) && !take_asked_uid(&self, user, err))
			return false;

	cod_each (user, spec->users)
		if (!is_settled(&self, user) && !pick_uid(&self, user, err))
			return false;
	return true;
}
