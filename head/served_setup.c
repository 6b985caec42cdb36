#include "head/served_setup.h"

#include "head/slurm/job_hooks.h"

#include <pwd.h>

/* On an existing head the uids are that machine's own. 0 for a user who is not there, or whose uid no node could take.
 */
static int64_t uid_of(const struct cod_user *user)
{
	if (user->uid)
		return user->uid;

	struct passwd entry;
	struct passwd *found = NULL;
	char strings[4 * COD_KIB];
	getpwnam_r(user->name, &entry, strings, sizeof(strings), &found);
	return found && entry.pw_uid >= COD_LOWEST_UID && entry.pw_uid <= COD_LAST_UID ? entry.pw_uid : 0;
}

static void list_users(const struct cod_spec *spec, struct cod_users *ret)
{
	cod_each (user, spec->users) {
		int64_t uid = uid_of(user);
		struct cod_user served = {
			.name = user->name, .uid = uid, .ssh_keys = user->ssh_keys, .is_admin = user->is_admin
		};
		served.full_name = user->full_name;
		served.is_locked = cod_user_is_locked(user);
		if (uid)
			cod_users_add(ret, &served);
	}
}

static struct cod_mount mount_from_head(const char *folder)
{
	return (struct cod_mount){
		.path = cod_copy(folder),
		.type = cod_copy("nfs4"),
		.source = cod_format(COD_HEAD_NAME ":%s", folder),
		.options = cod_copy("hard,nosuid,nodev,retry=0"),
	};
}

static void list_shared_folders(const struct cod_spec *spec, struct cod_mounts *ret)
{
	cod_autostrings struct cod_strings folders = { 0 };
	cod_spec_exported_folders(spec, &folders);
	cod_each (folder, folders)
		if (!cod_equal(*folder, COD_PROJECTS_FOLDER))
			*cod_list_add(ret) = mount_from_head(*folder);
}

/* /projects can come while a node runs, and may hide files there, so a node takes it as it takes the user's mounts. */
static void list_mounts(const struct cod_spec *spec, struct cod_served_setup *served)
{
	if (cod_spec_owns_projects_folder(spec)) {
		*cod_list_add(&served->nfs_mounts) = mount_from_head(COD_PROJECTS_FOLDER);
		*cod_list_add(&served->container_mounts) = (struct cod_mount){
			.path = cod_copy(COD_PROJECTS_FOLDER),
			.type = cod_copy("none"),
			.source = cod_copy(COD_PROJECTS_STORE),
			.options = cod_copy("bind"),
		};
	}

	cod_each (mount, spec->mounts) {
		cod_schema_copy(&cod_mount_schema, mount, cod_list_add(&served->nfs_mounts));
		cod_schema_copy(&cod_mount_schema, mount, cod_list_add(&served->container_mounts));
	}
}

/* The spec is not enough, since an existing head's uids are not in it, and the nodes' files change with cod's version.
 */
static void make_digest(struct cod_served_setup *served)
{
	struct cod_machine_setup beyond_spec = { .users = served->users,
		                                 .slurm_files = served->slurm_files,
		                                 .admin_keys = served->admin_keys };
	cod_autofree char *text = cod_schema_dump(&cod_spec_schema, served->spec);
	cod_autofree char *rest = cod_schema_dump(&cod_machine_setup_schema, &beyond_spec);
	cod_append(&text, "%s", rest);
	cod_sha256(text, strlen(text), served->digest);
}

void cod_served_setup_set(struct cod_served_setup *served, const struct cod_spec *spec,
                          const struct cod_head_keys *keys)
{
	struct cod_served_setup fresh = { .spec = cod_spec_copy(spec) };
	list_users(spec, &fresh.users);
	cod_admin_keys_of(keys, spec, &fresh.admin_keys);
	cod_project_groups_of(spec, &fresh.projects);
	fresh.directory = cod_directory_in_force(spec);
	list_shared_folders(spec, &fresh.shared_folders);
	list_mounts(spec, &fresh);
	cod_job_hooks_node_files(spec, &fresh.slurm_files);
	make_digest(&fresh);

	cod_served_setup_free(served);
	*served = fresh;
}

void cod_served_setup_free(struct cod_served_setup *served)
{
	cod_spec_freep(&served->spec);
	cod_users_clear(&served->users);
	cod_admin_keys_clear(&served->admin_keys);
	cod_project_groups_clear(&served->projects);
	cod_directory_freep(&served->directory);
	cod_schema_clear_list(&cod_mount_schema, &served->shared_folders);
	cod_schema_clear_list(&cod_mount_schema, &served->nfs_mounts);
	cod_schema_clear_list(&cod_mount_schema, &served->container_mounts);
	cod_schema_clear_list(&cod_embedded_file_schema, &served->slurm_files);
	*served = (struct cod_served_setup){ 0 };
}

bool cod_served_setup_is_all_that_differs(const struct cod_spec *a, const struct cod_spec *b)
{
	cod_autospec struct cod_spec *changed = cod_spec_copy(a);
	cod_spec_copy_member(changed, b, users);
	cod_spec_copy_member(changed, b, derived.former_users);
	cod_spec_copy_member(changed, b, projects);
	cod_spec_copy_member(changed, b, derived.has_had_projects);
	cod_spec_copy_member(changed, b, mounts);
	cod_spec_copy_member(changed, b, slurm_files);
	cod_spec_copy_member(changed, b, head_hook);
	cod_spec_copy_member(changed, b, directory);
	return cod_spec_equal(changed, b);
}

struct cod_machine_setup cod_served_setup_for_group(const struct cod_served_setup *served, const char *group,
                                                    bool exports_home)
{
	struct cod_machine_setup setup = {
		.digest = (char *)served->digest,
		.group = cod_spec_group(served->spec, group),
		.users = served->users,
		.projects = served->projects,
		.mounts = exports_home ? served->nfs_mounts : served->container_mounts,
		.slurm_files = served->slurm_files,
		.hook_timeout_s = served->spec->hook_timeout_s,
		.proxy = served->spec->proxy,
		.directory = served->directory,
		.admin_password_hash = served->spec->password_hash,
		.admin_keys = served->admin_keys,
	};
	setup.is_spot = setup.group && setup.group->spot;
	if (exports_home)
		setup.shared_folders = served->shared_folders;
	return setup;
}
