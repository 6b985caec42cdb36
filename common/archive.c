#include "common/archive.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <fts.h>
#include <locale.h>

#define BLOCK_SIZE (256 * COD_KIB)

COD_DEFINE_CLEANUP(struct archive *, archive_free)
COD_DEFINE_CLEANUP(struct archive_entry *, archive_entry_free)
COD_DEFINE_CLEANUP(struct archive_entry_linkresolver *, archive_entry_linkresolver_free)
COD_DEFINE_CLEANUP(FTS *, fts_close)

static bool fail_archive(struct archive *archive, const char *doing, const char *path, struct cod_error *err)
{
	int code = archive_errno(archive);
	return cod_fail_system(err, code, "cannot %s %s: %s", doing, path,
	                       code == ENOSPC || code == EDQUOT ? strerror(code) : archive_error_string(archive));
}

bool cod_archive_unpack(int fd, struct cod_error *err)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	cod_cleanup(archive_freep) struct archive *tar = cod_must(archive_read_new());
	cod_cleanup(archive_freep) struct archive *disk = cod_must(archive_write_disk_new());
	archive_write_disk_set_options(disk, ARCHIVE_EXTRACT_OWNER | ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME |
	                                             ARCHIVE_EXTRACT_XATTR | ARCHIVE_EXTRACT_SECURE_NODOTDOT |
	                                             ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS);
	archive_read_support_format_tar(tar);
	if (archive_read_open_fd(tar, fd, BLOCK_SIZE) != ARCHIVE_OK)
		return fail_archive(tar, "read", "the root filesystem", err);

	struct archive_entry *entry;
	for (int result; (result = archive_read_next_header(tar, &entry)) != ARCHIVE_EOF;) {
		if (result < ARCHIVE_WARN)
			return fail_archive(tar, "read", "the root filesystem", err);
		if (!cod_check_interrupt(err))
			return false;

		mode_t type = archive_entry_filetype(entry);
		if (type == AE_IFCHR || type == AE_IFBLK)
			continue;

		/* libarchive calls a failed write a warning, as it does an attribute that the disk cannot hold. */
		result = archive_read_extract2(tar, entry, disk);
		bool write_failed = result == ARCHIVE_WARN && archive_errno(tar) > 0 && archive_errno(tar) != ENOTSUP;
		if (result < ARCHIVE_WARN || write_failed)
			return fail_archive(tar, "unpack", archive_entry_pathname(entry), err);
	}

	if (archive_write_close(disk) != ARCHIVE_OK)
		return fail_archive(disk, "finish", "unpacking", err);
	return true;
}

struct packer {
	struct archive *tar, *disk;
	struct archive_entry_linkresolver *links;
	time_t latest;
	char *block;
};

static bool pack_entry(struct packer *packer, const FTSENT *file, struct cod_error *err)
{
	const char *path = file->fts_path;
	cod_cleanup(archive_entry_freep) struct archive_entry *entry = cod_must(archive_entry_new());
	archive_entry_copy_pathname(entry, path);
	if (archive_read_disk_entry_from_file(packer->disk, entry, -1, NULL) < ARCHIVE_WARN)
		return fail_archive(packer->disk, "read", path, err);

	archive_entry_set_mtime(entry, cod_min(archive_entry_mtime(entry), packer->latest), 0);
	archive_entry_unset_atime(entry);
	archive_entry_unset_ctime(entry);
	archive_entry_unset_birthtime(entry);
	archive_entry_sparse_clear(entry);

	struct archive_entry *deferred = NULL; /* never set for tar */
	archive_entry_linkify(packer->links, &entry, &deferred);
	if (archive_write_header(packer->tar, entry) < ARCHIVE_WARN)
		return fail_archive(packer->tar, "pack", path, err);
	if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry))
		return true;

	cod_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	for (ssize_t count; (count = read(fd, packer->block, BLOCK_SIZE)) != 0;) {
		if (count < 0)
			return cod_fail_errno(err, "cannot read %s: %m", path);
		if (archive_write_data(packer->tar, packer->block, (size_t)count) < 0)
			return fail_archive(packer->tar, "pack", path, err);
	}
	return true;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool cod_archive_pack(int fd, time_t latest, struct cod_error *err)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	cod_cleanup(archive_freep) struct archive *tar = cod_must(archive_write_new());
	cod_cleanup(archive_freep) struct archive *disk = cod_must(archive_read_disk_new());
	cod_cleanup(archive_entry_linkresolver_freep) struct archive_entry_linkresolver *links =
		cod_must(archive_entry_linkresolver_new());
	cod_autofree char *block = cod_new(BLOCK_SIZE, 1);
	struct packer packer = { .tar = tar, .disk = disk, .links = links, .latest = latest, .block = block };

	archive_write_set_format_pax_restricted(tar);
	archive_write_set_options(tar, "xattrheader=SCHILY");
	archive_write_set_bytes_per_block(tar, BLOCK_SIZE);
	archive_read_disk_set_behavior(disk, ARCHIVE_READDISK_NO_FFLAGS | ARCHIVE_READDISK_NO_SPARSE);
	archive_entry_linkresolver_set_strategy(links, archive_format(tar));
	if (archive_write_open_fd(tar, fd) != ARCHIVE_OK)
		return fail_archive(tar, "write", "the root filesystem", err);

	cod_cleanup(fts_closep) FTS *walk =
		cod_must(fts_open((char *const *)COD_ARGV("."), FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, by_name));
	for (const FTSENT *file; (file = fts_read(walk));) {
		if (file->fts_errno != 0)
			return cod_fail_system(err, file->fts_errno, "cannot read %s: %s", file->fts_path,
			                       strerror(file->fts_errno));
		if (file->fts_info == FTS_DP)
			continue;

		if (!cod_check_interrupt(err))
			return false;
		if (!pack_entry(&packer, file, err))
			return false;
	}

	if (archive_write_close(tar) != ARCHIVE_OK)
		return fail_archive(tar, "write", "the root filesystem", err);
	return true;
}
