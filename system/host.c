#include "system/host.h"

#include "cluster/protocol.h"
#include "common/file.h"
#include "system/undo_log.h"

#include <limits.h>
#include <mntent.h>
#include <pwd.h>

#define PEOPLE_FIRST_UID 1000
#define SYSTEM_UIDS_FIRST 60000 /* up to nobody's */
#define SYSTEM_UIDS_LAST 65535
#define REMOTE_TYPES "nfs4?|autofs|lustre|ceph|cifs|smb3|gpfs|beegfs|afs|virtiofs|9p|fuse\\.(glusterfs|ceph.*|sshfs)"

COD_DEFINE_CLEANUP(FILE *, endmntent)

enum cod_machine_kind cod_host_detect_kind(void)
{
	if (cod_undo_log_exists())
		return COD_MACHINE_EXISTING;
	return cod_host_has_systemd() ? COD_MACHINE_VM : COD_MACHINE_CONTAINER;
}

void cod_host_free(struct cod_host *host)
{
	cod_platform_free(&host->platform);
}

const char *cod_host_slurm_flag(const struct cod_host *host)
{
	return host->kind != COD_MACHINE_CONTAINER && cod_host_has_cgroups() ? "--real-machines" : NULL;
}

char *cod_host_name(void)
{
	char name[HOST_NAME_MAX + 1] = "";
	gethostname(name, HOST_NAME_MAX);
	return cod_format("%.*s", (int)strcspn(name, "."), name);
}

static bool is_person(uid_t uid)
{
	return uid >= PEOPLE_FIRST_UID && (uid < SYSTEM_UIDS_FIRST || uid > SYSTEM_UIDS_LAST);
}

void cod_host_users(struct cod_named_numbers *ret)
{
	setpwent();
	for (const struct passwd *user; ret->count < COD_USERS_MAX && (user = getpwent());) {
		bool is_wanted = is_person(user->pw_uid) || cod_equal(user->pw_name, COD_HEAD_USER);
		if (is_wanted && cod_matches(user->pw_name, "[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}"))
			cod_named_numbers_set(ret, user->pw_name, user->pw_uid);
	}
	endpwent();
}

char *cod_host_home_id(void)
{
	cod_autofree char *boot = cod_file_text("/proc/sys/kernel/random/boot_id");
	struct stat home = { 0 };
	stat("/home/", &home);
	return cod_format("%s %llu %llu", boot ?: "", (unsigned long long)home.st_dev, (unsigned long long)home.st_ino);
}

/* Homes may also be mounted one by one. */
bool cod_host_home_is_remote(void)
{
	cod_autofree char *home = realpath("/home", NULL);
	if (!home)
		return false;

	cod_cleanup(endmntentp) FILE *table = setmntent("/proc/self/mounts", "re");
	for (const struct mntent *entry; table && (entry = getmntent(table));) {
		const char *below = cod_after(entry->mnt_dir, home) ?: cod_after(home, entry->mnt_dir);
		bool overlaps = below && (!*below || *below == '/');
		if (overlaps && cod_matches(entry->mnt_type, REMOTE_TYPES))
			return true;
	}
	return false;
}

bool cod_host_has_cgroups(void)
{
	cod_autofree char *controllers = cod_file_text("/sys/fs/cgroup/cgroup.controllers");
	return controllers && strstr(controllers, "cpuset") && strstr(controllers, "memory");
}

bool cod_host_has_systemd(void)
{
	return cod_file_exists("/run/systemd/system");
}
