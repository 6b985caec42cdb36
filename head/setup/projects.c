#include "head/setup/projects.h"

#include "cluster/node_config.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/map.h"
#include "head/setup/gids.h"
#include "head/setup/nfs_groups.h"
#include "head/setup/project_folder.h"
#include "head/setup/users.h"
#include "system/disks.h"
#include "system/project_groups.h"
#include "system/volumes.h"

#include <grp.h>

/* A head without it has /projects on its root disk, as it has /home. */
static bool has_store(void)
{
	return cod_is_mount_point(COD_HOME_VOLUME) || cod_is_mount_point(COD_PROJECTS_STORE);
}

/* The supervisor of an earlier release gives its machines none, and an upgrade would then erase the projects' files. */
static bool check_store(struct cod_error *err)
{
	if (cod_host_detect_kind() != COD_MACHINE_CONTAINER || has_store())
		return true;
	return cod_fail(
		err, COD_ERROR_FAILED,
		"these machines were started without storage for projects; run 'cod stop' and 'cod start' first");
}

static bool is_empty_folder(const char *path)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(path, &names);
	return names.count == 0;
}

/* A hook, an image or a share may have put something there while the cluster had no projects. */
static bool is_place_taken(void)
{
	struct stat status;
	if (lstat(COD_PROJECTS_FOLDER, &status) < 0 || cod_is_same_file(COD_PROJECTS_FOLDER, COD_PROJECTS_STORE))
		return false;
	if (!S_ISDIR(status.st_mode) || cod_is_mount_point(COD_PROJECTS_FOLDER))
		return true;
	return has_store() && !is_empty_folder(COD_PROJECTS_FOLDER);
}

static bool check_place(const struct cod_spec *old, const struct cod_spec *wanted, struct cod_error *err)
{
	if (cod_spec_owns_projects_folder(old) || !cod_spec_owns_projects_folder(wanted))
		return true;
	if (is_place_taken())
		return cod_fail(err, COD_ERROR_EXISTS,
		                "the head has a " COD_PROJECTS_FOLDER " that cod did not make, which the projects' "
		                "folders would hide; move it away first, or name it in [mount " COD_PROJECTS_FOLDER
		                "]");
	return check_store(err);
}

/* The launcher's spec may not have learnt the gids yet. */
static bool carry_over(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err)
{
	wanted->derived.has_had_projects = cod_spec_has_projects(old) || wanted->projects.count > 0;
	cod_each (project, wanted->projects) {
		const struct cod_project *before = cod_projects_find(&old->projects, project->name);
		if (!before || !before->gid)
			continue;
		if (project->gid && project->gid != before->gid)
			return cod_fail(err, COD_ERROR_EXISTS,
			                "project %s already has the gid %lld, which owns its files; leave out the gid",
			                project->name, (long long)before->gid);
		project->gid = before->gid;
	}
	return true;
}

static bool has_new_projects(const struct cod_spec *old, const struct cod_spec *wanted)
{
	cod_each (project, wanted->projects)
		if (!cod_projects_find(&old->projects, project->name))
			return true;
	return false;
}

/* @ids stays empty if no project is new. */
static bool settle_change(const struct cod_spec *old, struct cod_spec *wanted, struct cod_used_ids *ids,
                          struct cod_error *err)
{
	/* A change of the users alone may name a project of an update that has not reached the head. */
	if (!cod_projects_check(wanted, err))
		return false;
	if (!carry_over(old, wanted, err))
		return false;
	if (!has_new_projects(old, wanted))
		return true;
	if (!check_place(old, wanted, err))
		return false;

	cod_used_ids_gather(wanted, ids);
	cod_head_users_note_accounts_of_nodes(ids);
	return cod_gids_settle(wanted, ids, err);
}

bool cod_head_projects_check(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err)
{
	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	return settle_change(old, wanted, &ids, err);
}

bool cod_head_projects_admit(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err)
{
	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	if (!settle_change(old, wanted, &ids, err))
		return false;
	if (ids.items && !cod_used_ids_store(&ids, err))
		return false;

	return cod_head_projects_follow(wanted, err);
}

/* Those who are in the head's group now, and are not to be. */
static void list_leavers(const struct cod_project_group *group, struct cod_strings *ret)
{
	const struct group *present = getgrnam(group->name);
	if (!present)
		return;

	cod_automap struct cod_map staying = { 0 };
	cod_map_put_strings(&staying, &group->members);
	for (char *const *name = present->gr_mem; *name; name++)
		if (!cod_map_get(&staying, *name))
			cod_strings_add(ret, *name);
}

static bool has_own_mount(const struct cod_spec *spec, const char *name)
{
	cod_autofree char *path = cod_format(COD_PROJECTS_FOLDER "/%s", name);
	return cod_mounts_find(&spec->mounts, path);
}

static bool open_own_folder(const struct cod_project_group *group, struct cod_error *err)
{
	if (!cod_project_folder_open(group, true, err))
		return false;

	cod_autostrings struct cod_strings leavers = { 0 };
	list_leavers(group, &leavers);
	return cod_project_folder_shut_out(group, &leavers, err);
}

static bool is_gid_of_project(const struct cod_spec *spec, gid_t gid)
{
	cod_each (project, spec->projects)
		if (project->gid == gid)
			return true;
	return false;
}

/* Its group tells a former project's folder from one that an admin has made there, maybe for a present project. */
static bool close_former_folders(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(COD_PROJECTS_FOLDER, &names);
	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	cod_each (name, names) {
		if (cod_projects_find(&spec->projects, *name) || has_own_mount(spec, *name))
			continue;

		cod_autofree char *path = cod_format(COD_PROJECTS_FOLDER "/%s", *name);
		struct stat status;
		if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode) || !(status.st_mode & (S_IRWXG | S_IRWXO)))
			continue;
		if (is_gid_of_project(spec, status.st_gid))
			continue;

		if (!ids.items)
			cod_used_ids_gather(spec, &ids);
		bool was_projects = status.st_gid <= COD_LAST_UID && ids.items[status.st_gid].use == COD_ID_PROJECT;
		if (was_projects && !cod_project_folder_close(*name, err))
			return false;
	}
	return true;
}

static bool follow_own_folders(const struct cod_spec *spec, const struct cod_project_groups *groups,
                               struct cod_error *err)
{
	if (!check_store(err))
		return false;
	if (!cod_folder_make(COD_PROJECTS_FOLDER, 0755, err))
		return false;
	if (has_store() && !cod_setup_home_folder(COD_PROJECTS_FOLDER, err))
		return false;

	cod_each (group, *groups)
		if (!has_own_mount(spec, group->name) && !open_own_folder(group, err))
			return false;
	return close_former_folders(spec, err);
}

/* Whoever runs the server may not let this machine's root write there, and then makes the folders. */
static void make_folders_on_server(const struct cod_project_groups *groups)
{
	if (!cod_is_mount_point(COD_PROJECTS_FOLDER))
		return;

	struct cod_error err;
	cod_each (group, *groups)
		if (!cod_project_folder_open(group, false, &err))
			cod_log("%s; make it on the file server, with the gid %lld", err.message,
			        (long long)group->gid);
}

/* slurmctld, which gives a job its groups, keeps them until the second is over. */
static bool expire_caches(struct cod_error *err)
{
	if (!cod_nfs_groups_forget(err))
		return false;

	cod_sleep(COD_SECOND - cod_wall_clock_ms() % COD_SECOND);
	return true;
}

static bool write_groups(const struct cod_project_groups *groups, struct cod_error *err)
{
	struct stat before = { 0 };
	struct stat after = { 0 };
	stat("/etc/group", &before);
	if (!cod_setup_project_groups(groups, err))
		return false;

	stat("/etc/group", &after);
	return before.st_ino == after.st_ino || expire_caches(err);
}

bool cod_head_projects_follow(const struct cod_spec *spec, struct cod_error *err)
{
	cod_cleanup(cod_project_groups_clear) struct cod_project_groups groups = { 0 };
	cod_project_groups_of(spec, &groups);

	/* The folders come first, since only the old groups tell who is leaving. */
	if (!cod_spec_owns_projects_folder(spec))
		make_folders_on_server(&groups);
	else if (!follow_own_folders(spec, &groups, err))
		return false;

	return write_groups(&groups, err);
}

bool cod_head_projects_boot(struct cod_error *err)
{
	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;

	/* The folders that came with a kept home or a backup stay within the admin's reach. */
	struct cod_spec *spec = config.spec;
	cod_autospec struct cod_spec *before = cod_spec_copy(spec);
	bool has_inherited = !is_empty_folder(COD_PROJECTS_STORE) && !is_place_taken();
	spec->derived.has_had_projects = cod_spec_has_projects(spec) || has_inherited;

	cod_cleanup(cod_used_ids_free) struct cod_used_ids ids = { 0 };
	cod_used_ids_gather(spec, &ids);
	if (!cod_gids_settle(spec, &ids, err))
		return false;
	if (!cod_used_ids_store(&ids, err))
		return false;
	if (!cod_spec_equal(before, spec) && !cod_node_config_store(&config, COD_HEAD_CONFIG_PATH, err))
		return false;

	return cod_head_projects_follow(spec, err);
}
