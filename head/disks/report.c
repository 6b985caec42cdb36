#include "head/disks/report.h"

#include "cluster/project.h"
#include "cluster/protocol.h"
#include "common/file.h"
#include "head/disks/ext4_quotas.h"

#include <pwd.h>

/* The image's /etc/profile.d/cod-disk-quota.sh names this one too. */
#define PUBLIC_PATH COD_MACHINE_RUN "/disks.json"
#define PRIVATE_FOLDER COD_MACHINE_RUN "/disks"
#define PRIVATE_PATH PRIVATE_FOLDER "/all.json"

static bool put(const char *path, const struct cod_disk_report *report, struct cod_error *err)
{
	cod_autofree char *text = cod_schema_dump(&cod_disk_report_schema, report);
	return cod_file_put(path, text, 0644, err);
}

static bool make_private_folder(struct cod_error *err)
{
	if (!cod_folder_make(PRIVATE_FOLDER, 0700, err))
		return false;

	const struct passwd *daemon_user = getpwnam(COD_HEAD_USER);
	if (daemon_user && (chown(PRIVATE_FOLDER, 0, daemon_user->pw_gid) < 0 || chmod(PRIVATE_FOLDER, 0750) < 0))
		return cod_fail_errno(err, "cannot open " PRIVATE_FOLDER " to the user " COD_HEAD_USER ": %m");
	return true;
}

/* What df tells anyone of a project's folder is public, and what each user has stored is not. */
bool cod_disk_report_publish(const struct cod_disk_report *report, struct cod_error *err)
{
	if (!make_private_folder(err))
		return false;
	if (!put(PRIVATE_PATH, report, err))
		return false;

	cod_auto(cod_disk_report, shown);
	cod_set_text(&shown.not_enforced, report->not_enforced);
	cod_each (use, report->uses)
		if (use->kind != COD_DISK_USER)
			cod_schema_copy(&cod_disk_use_schema, use, cod_list_add(&shown.uses));
	return put(PUBLIC_PATH, &shown, err);
}

void cod_disk_report_read(struct cod_disk_report *ret)
{
	cod_schema_load(&cod_disk_report_schema, PRIVATE_PATH, ret, &(struct cod_error){ 0 });
}

static bool concerns_caller(const struct cod_disk_use *use)
{
	cod_autofree char *folder = cod_format(COD_PROJECTS_FOLDER "/%s", use->name ?: "");
	return use->kind != COD_DISK_PROJECT || access(folder, W_OK) == 0;
}

static void add_own_quota(struct cod_disk_report *report)
{
	if (cod_ext4_quotas_home_kind() != COD_HOME_WITH_QUOTAS)
		return;

	struct cod_ext4_quota quota;
	if (!cod_ext4_quota_read(COD_DISK_USER, geteuid(), &quota, &(struct cod_error){ 0 }) || quota.limit_bytes == 0)
		return;

	const struct passwd *user = getpwuid(geteuid());
	*cod_list_add(&report->uses) = (struct cod_disk_use){
		.kind = COD_DISK_USER,
		.name = user ? cod_copy(user->pw_name) : cod_format("%u", geteuid()),
		.used_bytes = quota.used_bytes,
		.limit_bytes = quota.limit_bytes,
	};
}

void cod_disk_report_read_own(struct cod_disk_report *ret)
{
	cod_auto(cod_disk_report, shown);
	cod_schema_load(&cod_disk_report_schema, PUBLIC_PATH, &shown, &(struct cod_error){ 0 });

	*ret = (struct cod_disk_report){ .not_enforced = cod_take(shown.not_enforced) };
	cod_each (use, shown.uses)
		if (concerns_caller(use))
			cod_schema_copy(&cod_disk_use_schema, use, cod_list_add(&ret->uses));
	add_own_quota(ret);
}
