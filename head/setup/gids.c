#include "head/setup/gids.h"

#include "common/file.h"
#include "common/map.h"
#include "system/project_groups.h"

#include <grp.h>

struct settling {
	const struct cod_spec *spec;
	struct cod_used_ids *ids;
	struct cod_map earlier; /* by holder, the item of the ids that the history has for a project */
	const char **owners;    /* by gid, the project of the spec that has it */
	bool has_searched;
	int next;
};

static void settling_free(struct settling *self)
{
	cod_map_free(&self->earlier);
	free((void *)self->owners);
}

/* No user's name has a space, so a project is never taken for a user who had its name. */
static char *holder_of(const struct cod_project *project)
{
	return cod_format("project %s", project->name);
}

/* 0 if the name has had none. */
static int64_t earlier_gid(const struct settling *self, const struct cod_project *project)
{
	cod_autofree char *holder = holder_of(project);
	const struct cod_used_id *used = cod_map_get(&self->earlier, holder);
	return used ? used - self->ids->items : 0;
}

static bool is_settled(const struct settling *self, const struct cod_project *project)
{
	return cod_equal(self->owners[project->gid], project->name);
}

static void give(struct settling *self, struct cod_project *project, int64_t gid)
{
	int64_t earlier = earlier_gid(self, project);
	if (earlier && earlier != gid && !self->owners[earlier])
		self->ids->items[earlier].use = COD_ID_FORMER_ACCOUNT;

	free(self->ids->items[gid].holder);
	self->ids->items[gid] = (struct cod_used_id){ COD_ID_PROJECT, holder_of(project) };
	self->owners[gid] = project->name;
	project->gid = gid;
}

/* Only root can make or rename a folder there, so its group is the project's unless someone else has that id. */
static int64_t gid_of_folder(const struct settling *self, const struct cod_project *project)
{
	cod_autofree char *path = cod_format(COD_PROJECTS_STORE "/%s", project->name);
	struct stat status;
	if (lstat(path, &status) < 0 || status.st_gid < COD_LOWEST_UID || status.st_gid > COD_LAST_UID)
		return 0;

	enum cod_id_use use = self->ids->items[status.st_gid].use;
	bool is_available = use <= COD_ID_FILE || use == COD_ID_PROJECT;
	return is_available && !self->owners[status.st_gid] ? status.st_gid : 0;
}

static bool take_gid_of_folder(struct settling *self, struct cod_project *project, struct cod_error *err)
{
	int64_t gid = gid_of_folder(self, project);
	if (!gid)
		return true;
	if (project->gid && project->gid != gid)
		return cod_fail(err, COD_ERROR_EXISTS,
		                "project %s: its folder belongs to gid %lld, not to %lld; leave out the gid",
		                project->name, (long long)gid, (long long)project->gid);

	give(self, project, gid);
	return true;
}

static bool search_files_once(struct settling *self, struct cod_error *err)
{
	if (self->has_searched)
		return true;
	self->has_searched = true;
	return cod_used_ids_search_files(self->ids, self->spec, err);
}

static bool take_asked_gid(struct settling *self, struct cod_project *project, struct cod_error *err)
{
	if (!search_files_once(self, err))
		return false;

	const struct cod_used_id *used = &self->ids->items[project->gid];
	bool is_sites_group = used->use == COD_ID_ACCOUNT && cod_equal(used->holder, project->name);
	if (used->use > COD_ID_AVOIDED && !is_sites_group)
		return cod_fail(err, COD_ERROR_EXISTS,
		                used->use == COD_ID_FILE ? "project %s: gid %lld owns %s; leave out the gid"
		                                         : "project %s: gid %lld is or was %s's; leave out the gid",
		                project->name, (long long)project->gid, used->holder);

	give(self, project, project->gid);
	return true;
}

static bool pick_gid(struct settling *self, struct cod_project *project, struct cod_error *err)
{
	int64_t earlier = earlier_gid(self, project);
	if (earlier && !self->owners[earlier]) {
		give(self, project, earlier);
		return true;
	}

	if (!search_files_once(self, err))
		return false;
	self->next = cod_used_ids_next_free(self->ids, self->next);
	if (self->next > COD_LAST_UID)
		return cod_fail(err, COD_ERROR_NO_SPACE,
		                "project %s: every gid from %d to %d has been used; give it one", project->name,
		                COD_FIRST_GID, COD_LAST_UID);

	give(self, project, self->next);
	return true;
}

/* Members would get whatever that group may do, or its own members would lose it. */
static bool check_name(const struct cod_project *project, struct cod_error *err)
{
	const struct group *group = getgrnam(project->name);
	if (!group || cod_equal(group->gr_passwd, COD_PROJECT_MARK) || group->gr_gid == project->gid)
		return true;

	return cod_fail(err, COD_ERROR_EXISTS,
	                "project %s: the head has a group of that name already, with the gid %u; choose another name",
	                project->name, group->gr_gid);
}

bool cod_gids_settle(struct cod_spec *spec, struct cod_used_ids *ids, struct cod_error *err)
{
	cod_cleanup(settling_free) struct settling self = {
		.spec = spec, .ids = ids, .owners = cod_new(COD_LAST_UID + 1, sizeof(char *)), .next = COD_FIRST_GID
	};
	cod_each (user, spec->users)
		cod_used_ids_note(ids, user->uid, COD_ID_USER, user->name);
	for (int id = COD_LOWEST_UID; id <= COD_LAST_UID; id++)
		if (ids->items[id].use == COD_ID_PROJECT)
			cod_map_put(&self.earlier, ids->items[id].holder, &ids->items[id]);

	/* The strongest claims come first, so that the order of the projects does not matter. */
	cod_each (project, spec->projects)
		if (project->gid && project->gid == earlier_gid(&self, project))
			give(&self, project, project->gid);

	cod_each (project, spec->projects)
		if (!is_settled(&self, project) && !take_gid_of_folder(&self, project, err))
			return false;

	cod_each (project, spec->projects)
		if (project->gid && !is_settled(&self, project) && !take_asked_gid(&self, project, err))
			return false;

	cod_each (project, spec->projects) {
		if (!is_settled(&self, project) && !pick_gid(&self, project, err))
			return false;
		if (!check_name(project, err))
			return false;
	}
	return true;
}
