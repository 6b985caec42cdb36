#include "head/disks/quotas.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/map.h"
#include "head/directory/users.h"
#include "head/disks/ext4_quotas.h"
#include "head/disks/report.h"
#include "system/disks.h"
#include "system/host.h"

#include <sys/statvfs.h>

#define GB (1024 * (int64_t)COD_MIB)

/* The quotas of one kind, while they are brought into line. */
struct table {
	enum cod_disk_kind kind;
	struct cod_ext4_quotas found;
	struct cod_map unclaimed; /* by id, those of them for which the spec has not had a quota yet */
};

static void table_free(struct table *table)
{
	free(table->found.items);
	cod_map_free(&table->unclaimed);
}

static char *key_of(int64_t id)
{
	return cod_format("%lld", (long long)id);
}

static bool read_table(struct table *table, struct cod_error *err)
{
	if (!cod_ext4_quotas_list(table->kind, &table->found, err))
		return false;

	cod_each (quota, table->found) {
		cod_autofree char *key = key_of(quota->id);
		cod_map_put(&table->unclaimed, key, quota);
	}
	return true;
}

static bool impose(struct table *table, const char *name, int64_t id, int64_t quota_gb, struct cod_disk_report *report,
                   struct cod_error *err)
{
	if (quota_gb == 0 || id <= COD_ADMIN_UID)
		return true;

	cod_autofree char *key = key_of(id);
	const struct cod_ext4_quota *found = cod_map_get(&table->unclaimed, key) ?: &(struct cod_ext4_quota){ 0 };
	cod_map_put(&table->unclaimed, key, NULL);
	if (found->limit_bytes != quota_gb * GB && !cod_ext4_quota_set(table->kind, id, quota_gb * GB, err))
		return false;

	*cod_list_add(&report->uses) = (struct cod_disk_use){ .kind = table->kind,
		                                              .name = cod_copy(name),
		                                              .used_bytes = found->used_bytes,
		                                              .limit_bytes = quota_gb * GB };
	return true;
}

/* A kept home or a backup brings the limits of its earlier cluster, and these go too. */
static bool lift_others(const struct table *table, struct cod_error *err)
{
	cod_each (quota, table->found) {
		cod_autofree char *key = key_of(quota->id);
		bool is_to_go = quota->limit_bytes > 0 && cod_map_get(&table->unclaimed, key);
		if (is_to_go && !cod_ext4_quota_set(table->kind, quota->id, 0, err))
			return false;
	}
	return true;
}

static bool limit_users(const struct cod_spec *spec, const struct cod_users *users, struct table *table,
                        struct cod_disk_report *report, struct cod_error *err)
{
	if (!cod_disk_quotas_cover_users(spec))
		return true;

	cod_each (user, *users)
		if (!impose(table, user->name, user->uid, cod_disk_quota_of_user(spec, user), report, err))
			return false;
	return true;
}

static bool follow_users(const struct cod_spec *spec, struct cod_disk_report *report, struct cod_error *err)
{
	cod_cleanup(table_free) struct table table = { .kind = COD_DISK_USER };
	if (!read_table(&table, err))
		return false;
	if (!limit_users(spec, &spec->users, &table, report, err))
		return false;

	cod_cleanup(cod_users_clear) struct cod_users of_directory = { 0 };
	cod_directory_users_list(spec, &of_directory);
	if (!limit_users(spec, &of_directory, &table, report, err))
		return false;

	return lift_others(&table, err);
}

/* Those without a quota get their numbers too, so that one which comes later holds at once. */
static bool number_folders(const struct cod_spec *spec, int64_t deadline_ms, struct cod_error *err)
{
	cod_each (project, spec->projects) {
		if (!project->gid || !cod_disk_quotas_cover_project(spec, project))
			continue;

		cod_autofree char *path = cod_format(COD_PROJECTS_STORE "/%s", project->name);
		if (!cod_ext4_quota_number_folder(path, project->gid, deadline_ms, err))
			return false;
	}
	return true;
}

static bool follow_projects(const struct cod_spec *spec, int64_t deadline_ms, struct cod_disk_report *report,
                            struct cod_error *err)
{
	if (!number_folders(spec, deadline_ms, err))
		return false;

	cod_cleanup(table_free) struct table table = { .kind = COD_DISK_PROJECT };
	if (!read_table(&table, err))
		return false;

	cod_each (project, spec->projects) {
		int64_t quota_gb = cod_disk_quotas_cover_project(spec, project) ? project->disk_quota_gb : 0;
		if (!impose(&table, project->name, project->gid, quota_gb, report, err))
			return false;
	}
	return lift_others(&table, err);
}

static bool enforce(const struct cod_spec *spec, int64_t deadline_ms, struct cod_disk_report *report,
                    struct cod_error *err)
{
	if (!follow_users(spec, report, err))
		return false;
	return follow_projects(spec, deadline_ms, report, err);
}

/* As df does, this leaves out the blocks that only root can use. */
static void measure(enum cod_disk_kind kind, const char *path, struct cod_disk_report *report)
{
	struct statvfs disk;
	if (statvfs(path, &disk) < 0 || disk.f_blocks == 0)
		return;

	int64_t used_bytes = (int64_t)((disk.f_blocks - disk.f_bfree) * disk.f_frsize);
	*cod_list_add(&report->uses) = (struct cod_disk_use){
		.kind = kind,
		.used_bytes = used_bytes,
		.limit_bytes = used_bytes + (int64_t)(disk.f_bavail * disk.f_frsize),
		.used_files = (int64_t)(disk.f_files - disk.f_ffree),
		.limit_files = (int64_t)disk.f_files,
	};
}

/* A file server is left to whoever runs it, since asking one that is away would hang. */
static void measure_disks(const struct cod_spec *spec, enum cod_home_kind home, struct cod_disk_report *report)
{
	/* A container's root is on the same disk of its host as its /home. */
	bool is_container = cod_host_detect_kind() == COD_MACHINE_CONTAINER;
	bool has_own_home = !cod_mounts_find(&spec->mounts, "/home") && cod_is_mount_point("/home");
	if (home != COD_HOME_FOLDER_ONLY)
		measure(COD_DISK_HOME, COD_HOME_VOLUME, report);
	else if (has_own_home && !cod_host_home_is_remote())
		measure(COD_DISK_HOME, "/home", report);

	if (!is_container)
		measure(COD_DISK_HEAD, "/", report);
}

bool cod_disk_quotas_follow(const struct cod_spec *spec, int64_t patience_ms, struct cod_disk_report *ret_report,
                            struct cod_error *err)
{
	cod_auto(cod_disk_report, unwanted);
	struct cod_disk_report *report = ret_report ?: &unwanted;
	enum cod_home_kind home = cod_ext4_quotas_home_kind();
	report->home_lacks_quotas = home == COD_HOME_WITHOUT_QUOTAS;
	measure_disks(spec, home, report);

	bool is_followed = home != COD_HOME_WITH_QUOTAS || enforce(spec, cod_now_ms() + patience_ms, report, err);
	report->not_enforced = is_followed ? cod_disk_quotas_explain_gap(spec, home)
	                                   : cod_format("Not all disk quotas are enforced: %s.", err->message);

	struct cod_error later;
	return cod_disk_report_publish(report, is_followed ? err : &later) && is_followed;
}
