#include "firstboot/existing/owner_policy.h"

#include "common/process.h"
#include "discovery/host.h"
#include "system/undo_log.h"

void cod_owner_policy_set_path(void)
{
	cod_autofree char *own = cod_path_beside_program("."),
			  *path = cod_format("%s:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", own);
	setenv("PATH", path, 1);
}

bool cod_owner_policy_trim_site(const struct cod_host *machine, json_t *site, struct cod_error *err)
{
	if (!machine->is_existing)
		return true;
	json_object_del(site, "users");
	json_object_del(json_object_get(site, "group"), "scratch");
	json_t *mounts = json_object_get(site, "site_mounts");
	if (!cod_json_flag(machine->platform.config.json, "mount_home")) {
		json_object_del(site, "mounts");
		for (size_t i = json_array_size(mounts); i-- > 0;)
			if (cod_matches(cod_json_text(json_array_get(mounts, i), "path"), "/home(/.*)?"))
				json_array_remove(mounts, i);
	}
	return cod_undo_log_note_mounts(json_object_get(site, "mounts"), err) && cod_undo_log_note_mounts(mounts, err);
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

const struct cod_services cod_services_existing = {
	.start = start, .stop = stop, .check = check, .ending = ending, .finish = finish
};
