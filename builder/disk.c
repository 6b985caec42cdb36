#include "builder/disk.h"

#include "builder/grub.h"
#include "cluster/protocol.h"

#include <fts.h>
#include <pwd.h>

#define MIB ((int64_t)COD_MIB)
#define BIOS_START (1 * MIB)
#define ESP_START (2 * MIB)
#define ROOT_START (ESP_START + COD_GRUB_ESP_SIZE)
#define ROOT_PARTITION 3
#define TAIL (1 * MIB) /* holds the second copy of the partition table */

#define BLOCK 4096
#define BYTES_PER_INODE 16384
/* For the size that the root will grow to, as the journal does not grow with it. */
#define JOURNAL_MIB 64
/* Enough to run on, and to take a new kernel, where the disk is no larger than the image. */
#define SPARE (256 * MIB)
#define SPARE_INODES 16384

#define LAYOUT "layout"
#define FSTAB COD_BUILD_ROOT "/etc/fstab"

struct content {
	int64_t bytes, files;
};

COD_DEFINE_CLEANUP(FTS *, fts_close)

static int64_t round_up(int64_t size, int64_t unit)
{
	return (size + unit - 1) / unit * unit;
}

/* This goes by lengths rather than by the blocks in use, which depend on the host's file system. */
static bool measure(struct content *ret, struct cod_error *err)
{
	*ret = (struct content){ 0 };
	cod_cleanup(fts_closep) FTS *walk =
		cod_must(fts_open((char *const *)COD_ARGV(COD_BUILD_ROOT), FTS_PHYSICAL | FTS_NOCHDIR, NULL));
	for (const FTSENT *file; (file = fts_read(walk));) {
		if (file->fts_errno != 0)
			return cod_fail_system(err, file->fts_errno, "cannot read %s: %s", file->fts_path,
			                       strerror(file->fts_errno));
		if (file->fts_info == FTS_DP)
			continue;
		ret->bytes += file->fts_info == FTS_F ? round_up(file->fts_statp->st_size, BLOCK) : BLOCK;
		ret->files++;
	}
	return true;
}

/* The uid in the image, which may differ from the host's. */
static uid_t uid_of_slurm(void)
{
	cod_cleanup(fclosep) FILE *users = fopen(COD_BUILD_ROOT "/etc/passwd", "re");
	for (const struct passwd *user; users && (user = fgetpwent(users));)
		if (cod_equal(user->pw_name, COD_HEAD_USER))
			return user->pw_uid;
	return 0;
}

/* The line goes after whatever a user's script has put there. */
static bool add_to_fstab(const char *partition_uuid, struct cod_error *err)
{
	cod_autofree char *old = cod_file_text(FSTAB);
	const char *others = old ?: "";
	others = cod_after(others, "# UNCONFIGURED FSTAB FOR BASE SYSTEM") ?: others;
	others += strspn(others, "\n");

	/* With resuid, slurmctld and cod-head can use the reserve too, and so save their state on a full disk. */
	cod_autofree char *text =
		cod_format("%s%sPARTUUID=%s / ext4 rw,errors=remount-ro,resuid=%u,x-systemd.growfs 0 1\n", others,
	                   *others ? "\n" : "", partition_uuid, uid_of_slurm());
	return cod_file_put(FSTAB, text, 0644, err);
}

static void add_partition(char **layout, const char *name, const char *type, int64_t start, int64_t end,
                          const struct cod_build_root *root)
{
	cod_append(layout, "name=%s, type=%s, start=%lld, size=%lld, uuid=%s\n", name, type,
	           (long long)start / COD_SECTOR, (long long)(end - start) / COD_SECTOR,
	           cod_build_root_uuid(root, name).text);
}

static bool partition(const struct cod_build_root *root, const char *path, int64_t size, struct cod_error *err)
{
	cod_autoclose int disk = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (disk < 0 || ftruncate(disk, size) < 0)
		return cod_fail_errno(err, "cannot write the disk: %m");

	cod_autofree char *layout = cod_format("label: gpt\nlabel-id: %s\n", cod_build_root_uuid(root, "disk").text);
	add_partition(&layout, "bios", "21686148-6449-6E6F-744E-656564454649", BIOS_START, ESP_START, root);
	add_partition(&layout, "esp", "uefi", ESP_START, ROOT_START, root);
	add_partition(&layout, "root", "linux", ROOT_START, size - TAIL, root);
	if (!cod_file_put(LAYOUT, layout, 0644, err))
		return false;

	cod_autoclose int input = open(LAYOUT, O_RDONLY | O_CLOEXEC);
	if (input < 0)
		return cod_fail_errno(err, "cannot read the disk's layout: %m");
	return cod_build_root_run(root, COD_ARGV("sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", path), input,
	                          err);
}

static bool write_root(const struct cod_build_root *root, const char *path, int64_t size, int64_t files,
                       struct cod_error *err)
{
	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "mke2fs", "-q", "-F", "-t", "ext4", "-T", "default", "-L", "root", "-m", "1", "-d",
	                COD_BUILD_ROOT, "-U", cod_build_root_uuid(root, "ext4").text);
	cod_strings_addf(&argv, "-b%d", BLOCK);
	cod_strings_addf(&argv, "-Jsize=%d", JOURNAL_MIB);
	cod_strings_addf(&argv, "-N%lld", (long long)cod_max(size / BYTES_PER_INODE, files + SPARE_INODES));
	/* Unless it is told that the file is all zeros, it writes the journal out, and the first boot the inodes. */
	cod_strings_addf(&argv, "-Eoffset=%lld,hash_seed=%s,nodiscard,assume_storage_prezeroed=1",
	                 (long long)ROOT_START, cod_build_root_uuid(root, "hashes").text);
	cod_strings_add(&argv, path);
	cod_strings_addf(&argv, "%lld", (long long)size / BLOCK);
	return cod_build_root_run(root, cod_strings_argv(&argv), 0, err);
}

bool cod_disk_write(const struct cod_build_root *root, const char *path, int64_t unit, struct cod_error *err)
{
	if (!cod_build_root_open(err))
		return false;
	if (!add_to_fstab(cod_build_root_uuid(root, "root").text, err))
		return false;

	struct content content;
	if (!measure(&content, err))
		return false;

	/* A tenth more is for the inode tables and the folders. */
	int64_t needed = content.bytes + content.bytes / 10 + JOURNAL_MIB * MIB + SPARE;
	int64_t size = round_up(ROOT_START + needed + TAIL, unit);
	if (!partition(root, path, size, err))
		return false;

	struct cod_grub_places places = { .bios = BIOS_START, .esp = ESP_START, .root_partition = ROOT_PARTITION };
	if (!cod_grub_install(root, path, &places, err))
		return false;

	return write_root(root, path, size - ROOT_START - TAIL, content.files, err);
}
