#include "common/iso.h"

#include "common/file.h"

#include <archive.h>
#include <archive_entry.h>

COD_DEFINE_CLEANUP(struct archive *, archive_free)
COD_DEFINE_CLEANUP(struct archive_entry *, archive_entry_free)

static bool add_file(struct archive *iso, const struct cod_iso_file *file)
{
	cod_cleanup(archive_entry_freep) struct archive_entry *entry = cod_must(archive_entry_new());
	archive_entry_set_pathname(entry, file->name);
	archive_entry_set_mode(entry, AE_IFREG | 0400);
	archive_entry_set_size(entry, (la_int64_t)file->size);

	if (archive_write_header(iso, entry) != ARCHIVE_OK)
		return false;
	return archive_write_data(iso, file->data, file->size) >= 0;
}

static bool set_format(struct archive *iso, const char *label)
{
	if (archive_write_set_format_iso9660(iso) != ARCHIVE_OK)
		return false;
	if (archive_write_set_format_option(iso, NULL, "volume-id", label) != ARCHIVE_OK)
		return false;
	return archive_write_set_format_option(iso, NULL, "rockridge", "strict") == ARCHIVE_OK;
}

static bool fail_archive(struct archive *iso, const char *path, struct cod_error *err)
{
	return cod_fail(err, COD_ERROR_FAILED, "cannot make %s: %s", path, archive_error_string(iso));
}

bool cod_iso_write(const char *path, const char *label, const struct cod_iso_file *files, size_t count,
                   struct cod_error *err)
{
	size_t room = COD_MIB;
	for (size_t i = 0; i < count; i++)
		room += files[i].size + 4 * COD_KIB;

	size_t used = 0;
	cod_autofree char *image = cod_new(room, 1);
	cod_cleanup(archive_freep) struct archive *iso = cod_must(archive_write_new());
	if (!set_format(iso, label))
		return fail_archive(iso, path, err);
	if (archive_write_open_memory(iso, image, room, &used) != ARCHIVE_OK)
		return fail_archive(iso, path, err);

	for (size_t i = 0; i < count; i++)
		if (!add_file(iso, &files[i]))
			return fail_archive(iso, path, err);
	if (archive_write_close(iso) != ARCHIVE_OK)
		return fail_archive(iso, path, err);

	return cod_file_store(path, image, used, 0600, err);
}
