#include "system/stand_in_homes.h"

#include "cluster/protocol.h"
#include "common/process.h"
#include "system/disks.h"

/* The image's sshd_config looks for keys here too. */
#define OWN_HOMES COD_MACHINE_STATE "/own-homes"
#define OWN_APPS COD_MACHINE_STATE "/own-apps"
#define SCRIPT_FOLDER "/var/lib/cloud/scripts/per-boot"
#define SCRIPT SCRIPT_FOLDER "/00-cod-unmount-stand-ins"

/* cloud-init runs it after the last module that writes files, and before runcmd and the user's scripts. */
static const char unmount_script[] = "#!/bin/sh -e\n"
				     "# Written by cod-firstboot.\n"
				     "[ ! /home -ef " OWN_HOMES " ] || umount --lazy /home\n"
				     "! findmnt --source cod-own-apps >/dev/null || umount --lazy " COD_APPS "\n";

/*
 * /apps gets an overlay, since a package or a bootcmd may come from there. /home cannot, as an overlay could not look
 * into the users' private homes.
 */
static bool cover_apps(struct cod_error *err)
{
	if (!cod_folder_make(OWN_APPS "/files", 0755, err) || !cod_folder_make(OWN_APPS "/work", 0700, err))
		return false;
	return cod_run(err, "mount", "--types", "overlay", "--options",
	               "lowerdir=" COD_APPS ",upperdir=" OWN_APPS "/files,workdir=" OWN_APPS "/work", "cod-own-apps",
	               COD_APPS);
}

bool cod_stand_in_homes_mount(struct cod_error *err)
{
	if (!cod_folder_make(SCRIPT_FOLDER, 0755, err))
		return false;
	if (!cod_file_put(SCRIPT, unmount_script, 0755, err))
		return false;
	if (!cod_stand_in_homes_unmount(err))
		return false;

	if (!cod_folder_make(OWN_HOMES, 0755, err))
		return false;
	if (cod_is_mount_point("/home") && !cod_run(err, "mount", "--bind", OWN_HOMES, "/home"))
		return false;

	if (!cod_is_mount_point(COD_APPS))
		return true;
	return cover_apps(err);
}

bool cod_stand_in_homes_unmount(struct cod_error *err)
{
	if (!cod_file_exists(SCRIPT))
		return true;
	return cod_run(err, SCRIPT);
}
