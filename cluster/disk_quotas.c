#include "cluster/disk_quotas.h"

static int64_t quota_in_account(const struct cod_spec *spec, const char *name)
{
	const struct cod_slurm_account *account = cod_slurm_accounts_find(&spec->accounts, name);
	return account && account->user_disk_quota_gb ? account->user_disk_quota_gb : spec->user_disk_quota_gb;
}

int64_t cod_disk_quota_of_user(const struct cod_spec *spec, const struct cod_user *user)
{
	if (user->disk_quota_gb)
		return user->disk_quota_gb;

	int64_t largest = quota_in_account(spec, cod_user_default_account(user));
	cod_each (name, user->accounts)
		largest = cod_max(largest, quota_in_account(spec, *name));
	return largest;
}

bool cod_disk_quotas_cover_users(const struct cod_spec *spec)
{
	return !cod_mounts_find(&spec->mounts, "/home");
}

bool cod_disk_quotas_cover_project(const struct cod_spec *spec, const struct cod_project *project)
{
	cod_autofree char *path = cod_format(COD_PROJECTS_FOLDER "/%s", project->name);
	return cod_spec_owns_projects_folder(spec) && !cod_mounts_find(&spec->mounts, path);
}

static bool limits_users(const struct cod_spec *spec)
{
	cod_each (user, spec->users)
		if (user->disk_quota_gb)
			return true;
	cod_each (account, spec->accounts)
		if (account->user_disk_quota_gb)
			return true;
	return spec->user_disk_quota_gb > 0;
}

static bool limits_projects(const struct cod_spec *spec)
{
	cod_each (project, spec->projects)
		if (project->disk_quota_gb)
			return true;
	return false;
}

static char *explain_mounts(const struct cod_spec *spec)
{
	cod_autofree char *whose = NULL;
	if (limits_users(spec) && !cod_disk_quotas_cover_users(spec))
		cod_append_item(&whose, ", ", "the users");
	cod_each (project, spec->projects) {
		cod_autofree char *title = cod_format("project %s", project->name);
		if (project->disk_quota_gb && !cod_disk_quotas_cover_project(spec, project))
			cod_append_item(&whose, ", ", title);
	}

	if (!whose)
		return NULL;
	return cod_format("Disk quotas are not enforced for %s, whose files are on a [mount]; set them on its server.",
	                  whose);
}

char *cod_disk_quotas_explain_gap(const struct cod_spec *spec, enum cod_home_kind home)
{
	if (!limits_users(spec) && !limits_projects(spec))
		return NULL;

	if (home == COD_HOME_FOLDER_ONLY)
		return cod_copy("Disk quotas are not enforced, because this cluster has no home volume; only clusters "
		                "that are launched on a cloud or on qemu have one.");
	if (home == COD_HOME_WITHOUT_QUOTAS)
		return cod_copy("Disk quotas are not enforced, because the head could not turn them on for the home "
		                "volume, which takes the kernel module quota_v2; 'cod logs' shows why.");
	return explain_mounts(spec);
}
