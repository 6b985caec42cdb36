#include "head/disks/ext4_quotas.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/file.h"
#include "system/disks.h"

#include <fts.h>
#include <linux/dqblk_xfs.h>
#include <linux/fs.h>
#include <linux/quota.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#define BOTH_ENFORCED (FS_QUOTA_UDQ_ENFD | FS_QUOTA_PDQ_ENFD)

COD_DEFINE_CLEANUP(FTS *, fts_close)

static bool control(unsigned command, enum cod_disk_kind kind, int64_t id, void *data)
{
	cod_autoclose int volume = open(COD_HOME_VOLUME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	unsigned type = kind == COD_DISK_USER ? USRQUOTA : PRJQUOTA;
	return volume >= 0 && syscall(SYS_quotactl_fd, volume, QCMD(command, type), (unsigned)id, data) == 0;
}

enum cod_home_kind cod_ext4_quotas_home_kind(void)
{
	if (!cod_is_mount_point(COD_HOME_VOLUME))
		return COD_HOME_FOLDER_ONLY;

	/* Despite its name, this is also how ext4 says whether it enforces the limits or only counts. */
	struct fs_quota_statv state = { .qs_version = FS_QSTATV_VERSION1 };
	if (control(Q_XGETQSTATV, COD_DISK_USER, 0, &state) && (state.qs_flags & BOTH_ENFORCED) == BOTH_ENFORCED)
		return COD_HOME_WITH_QUOTAS;
	return COD_HOME_WITHOUT_QUOTAS;
}

bool cod_ext4_quota_read(enum cod_disk_kind kind, int64_t id, struct cod_ext4_quota *ret, struct cod_error *err)
{
	struct if_dqblk quota = { 0 };
	if (!control(Q_GETQUOTA, kind, id, &quota))
		return cod_fail_errno(err, "cannot read the disk quota of %s %lld: %m", cod_disk_kind_names[kind],
		                      (long long)id);

	*ret = (struct cod_ext4_quota){ id, (int64_t)quota.dqb_curspace,
		                        (int64_t)quota.dqb_bhardlimit * QIF_DQBLKSIZE };
	return true;
}

bool cod_ext4_quotas_list(enum cod_disk_kind kind, struct cod_ext4_quotas *ret, struct cod_error *err)
{
	struct if_nextdqblk next = { 0 };
	for (int64_t id = 0; id < UINT32_MAX; id = (int64_t)next.dqb_id + 1) {
		if (!control(Q_GETNEXTQUOTA, kind, id, &next))
			return errno == ENOENT || cod_fail_errno(err, "cannot list the disk quotas: %m");

		*cod_list_add(ret) = (struct cod_ext4_quota){ next.dqb_id, (int64_t)next.dqb_curspace,
			                                      (int64_t)next.dqb_bhardlimit * QIF_DQBLKSIZE };
	}
	return true;
}

bool cod_ext4_quota_set(enum cod_disk_kind kind, int64_t id, int64_t limit_bytes, struct cod_error *err)
{
	struct if_dqblk quota = { .dqb_bhardlimit = (uint64_t)limit_bytes / QIF_DQBLKSIZE, .dqb_valid = QIF_BLIMITS };
	if (!control(Q_SETQUOTA, kind, id, &quota))
		return cod_fail_errno(err, "cannot set the disk quota of %s %lld: %m", cod_disk_kind_names[kind],
		                      (long long)id);
	return true;
}

/* The members can rename things meanwhile, so this checks that it has opened the file that the walk has seen. */
static int open_entry(const FTSENT *entry, struct fsxattr *ret_attributes)
{
	cod_autoclose int fd = open(entry->fts_accpath, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	if (status.st_ino != entry->fts_statp->st_ino || status.st_dev != entry->fts_statp->st_dev)
		return -1;
	return ioctl(fd, FS_IOC_FSGETXATTR, ret_attributes) == 0 ? cod_take_fd(&fd) : -1;
}

/* A folder gets its number after all that is in it, so one that has it needs no further look. */
static bool number_entry(FTS *walk, FTSENT *entry, uint32_t id, struct cod_error *err)
{
	if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && entry->fts_info != FTS_F)
		return true;

	struct fsxattr attributes;
	cod_autoclose int fd = open_entry(entry, &attributes);
	if (fd < 0)
		return true;

	uint32_t flag = entry->fts_info == FTS_F ? 0 : FS_XFLAG_PROJINHERIT;
	bool has_number = attributes.fsx_projid == id && (attributes.fsx_xflags & flag) == flag;
	if (entry->fts_info == FTS_D && has_number)
		fts_set(walk, entry, FTS_SKIP);
	if (entry->fts_info == FTS_D || has_number)
		return true;

	attributes.fsx_projid = id;
	attributes.fsx_xflags |= flag;
	if (ioctl(fd, FS_IOC_FSSETXATTR, &attributes) < 0 && entry->fts_level == FTS_ROOTLEVEL)
		return cod_fail_errno(err, "cannot put %s under its disk quota: %m", entry->fts_path);
	return true;
}

bool cod_ext4_quota_number_folder(const char *path, int64_t id, int64_t deadline_ms, struct cod_error *err)
{
	cod_cleanup(fts_closep) FTS *walk = fts_open((char *const *)COD_ARGV(path), FTS_PHYSICAL | FTS_XDEV, NULL);
	if (!walk)
		return cod_fail_errno(err, "cannot read %s: %m", path);

	for (FTSENT *entry; (entry = fts_read(walk));) {
		if (!number_entry(walk, entry, (uint32_t)id, err))
			return false;
		if (entry->fts_level > FTS_ROOTLEVEL && (cod_now_ms() >= deadline_ms || cod_interrupted()))
			break;
	}
	return true;
}
