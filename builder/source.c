#include "builder/source.h"

#include <libgen.h>

#define FILE_MAX (256 * COD_MIB)

const char *const cod_embedded_programs[] = { "/usr/sbin/cod-firstboot", "/usr/sbin/cod-head", "/usr/sbin/cod-step",
	                                      NULL };

char *cod_source_path(const char *name)
{
	cod_autofree char *relative = cod_format("../share/cod/images/%s", name);
	return cod_path_beside_program(relative);
}

bool cod_source_read_list(const char *path, struct cod_strings *packages, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes text = { 0 };
	if (!cod_file_read(path, COD_MIB, &text, err))
		return false;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (*cod_trim(line) && *line != '#')
			cod_strings_add(packages, line);
	return true;
}

bool cod_source_packages(const struct cod_image_kind *kind, struct cod_strings *packages, struct cod_error *err)
{
	for (const char *const *list = kind->package_lists; *list; list++) {
		cod_autofree char *name = cod_format("packages/%s.list", *list);
		cod_autofree char *path = cod_source_path(name);
		if (!cod_source_read_list(path, packages, err))
			return false;
	}
	return true;
}

static struct cod_overlay_file *add_file(struct cod_overlay *layer, const char *path, mode_t mode)
{
	struct cod_overlay_file *file = cod_list_add(layer);
	*file = (struct cod_overlay_file){ .path = cod_copy(path), .mode = mode };
	return file;
}

/* Modes are set here rather than copied, since a checkout's depend on its owner's umask. */
static bool add_tree(struct cod_overlay *layer, const char *source, const char *path, struct cod_error *err)
{
	struct stat status;
	char target[4096];
	if (lstat(source, &status) < 0)
		return cod_fail_errno(err, "cannot read %s: %m", source);
	if (S_ISREG(status.st_mode))
		return cod_file_read(source, FILE_MAX,
		                     &add_file(layer, path, status.st_mode & S_IXUSR ? 0755 : 0644)->content, err);
	if (S_ISLNK(status.st_mode)) {
		ssize_t length = readlink(source, target, sizeof(target));
		if (length < 0)
			return cod_fail_errno(err, "cannot read %s: %m", source);
		cod_bytes_append(&add_file(layer, path, S_IFLNK)->content, target, (size_t)length);
		return true;
	}

	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(source, &names);
	for (size_t i = 0; i < names.count; i++) {
		cod_autofree char *inner_source = cod_format("%s/%s", source, names.items[i]);
		cod_autofree char *inner_path = cod_format("%s/%s", path, names.items[i]);
		if (!add_tree(layer, inner_source, inner_path, err))
			return false;
	}
	return true;
}

bool cod_overlay_load(const struct cod_image_kind *kind, struct cod_overlay *ret, struct cod_error *err)
{
	for (const char *const *name = kind->layers; *name; name++) {
		cod_autofree char *folder = cod_format("layers/%s", *name);
		cod_autofree char *source = cod_source_path(folder);
		if (!add_tree(ret, source, ".", err))
			return false;
	}
	for (const char *const *path = cod_embedded_programs; *path; path++) {
		cod_autofree char *source = cod_path_beside_program(strrchr(*path, '/') + 1);
		if (!cod_file_read(source, FILE_MAX, &add_file(ret, *path + 1, 0755)->content, err))
			return false;
	}
	return true;
}

void cod_overlay_digest(const struct cod_overlay *layer, EVP_MD_CTX *digest)
{
	cod_each (file, *layer) {
		cod_autofree char *heading = cod_format("%s %o %zu\n", file->path, file->mode, file->content.size);
		EVP_DigestUpdate(digest, heading, strlen(heading));
		EVP_DigestUpdate(digest, file->content.data, file->content.size);
	}
}

static bool write_file(const struct cod_overlay_file *file)
{
	unlink(file->path);
	if (file->mode == S_IFLNK)
		return symlink(file->content.data, file->path) == 0;

	cod_autoclose int fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode);
	return fd >= 0 && cod_write_all(fd, file->content.data, file->content.size);
}

bool cod_overlay_apply(const struct cod_overlay *layer, struct cod_error *err)
{
	cod_each (file, *layer) {
		cod_autofree char *folder = cod_copy(file->path);
		if (!cod_folder_make(dirname(folder), 0755, err))
			return false;
		if (!write_file(file))
			return cod_fail_errno(err, "cannot write %s into the image: %m", file->path);
	}
	return true;
}

void cod_overlay_free(struct cod_overlay *layer)
{
	cod_each (file, *layer) {
		free(file->path);
		cod_bytes_free(&file->content);
	}
	free(layer->items);
	*layer = (struct cod_overlay){ 0 };
}
