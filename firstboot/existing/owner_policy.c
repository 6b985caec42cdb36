#include "firstboot/existing/owner_policy.h"

#include "cluster/project.h"
#include "common/process.h"
#include "system/undo_log.h"

void cod_owner_policy_set_path(void)
{
	cod_autofree char *own = cod_path_beside_program(".");
	cod_autofree char *path = cod_format("%s:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", own);
	setenv("PATH", path, 1);
}

static bool is_heads_projects(const struct cod_mount *mount)
{
	return cod_matches(mount->source, COD_HEAD_NAME ":" COD_PROJECTS_FOLDER "|" COD_PROJECTS_STORE);
}

static void keep_own_homes(struct cod_machine_setup *setup)
{
	cod_schema_clear_list(&cod_mount_schema, &setup->shared_folders);

	for (size_t i = setup->mounts.count; i-- > 0;) {
		struct cod_mount *mount = &setup->mounts.items[i];
		if (!cod_matches(mount->path, "/home(/.*)?") && !is_heads_projects(mount))
			continue;
		cod_mount_clear(mount);
		cod_list_remove(&setup->mounts, mount);
	}
}

bool cod_owner_policy_trim_setup(const struct cod_host *host, struct cod_machine_setup *setup, struct cod_error *err)
{
	if (host->kind != COD_MACHINE_EXISTING)
		return true;
	if (!host->platform.config.mounts_home)
		keep_own_homes(setup);

	if (!cod_undo_log_note_mounts(&setup->shared_folders, err))
		return false;
	return cod_undo_log_note_mounts(&setup->mounts, err);
}

static const struct cod_services *keeper_of(enum cod_service service)
{
	bool is_own = service == COD_HEAD || service == COD_MARIADB || service == COD_SLURMDBD;
	return !is_own && cod_host_has_systemd() ? &cod_services_systemd : &cod_services_children;
}

static bool start(enum cod_service service, const char *const *options, struct cod_error *err)
{
	/* It may be serving others, so it is not restarted. */
	if (service == COD_NFSD)
		return cod_run(err, "systemctl", "start", "nfs-server.service");
	return keeper_of(service)->start(service, options, err);
}

static void stop(enum cod_service service)
{
	keeper_of(service)->stop(service);
}

static bool check(enum cod_service service, struct cod_error *err)
{
	return keeper_of(service)->check(service, err);
}

static enum cod_ending ending(void)
{
	return keeper_of(COD_SLURMD)->ending();
}

static void finish(void)
{
	cod_services_children.finish();
}

const struct cod_services cod_owner_policy_services = {
	.start = start, .stop = stop, .check = check, .ending = ending, .finish = finish
};
