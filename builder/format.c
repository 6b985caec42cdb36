#include "builder/format.h"

#include "builder/disk.h"
#include "builder/vhd.h"
#include "common/archive.h"
#include "common/process.h"

/* GCP insists on this name. */
#define RAW "disk.raw"

static bool write_tar(const struct cod_build_root *root, const char *path, struct cod_error *err)
{
	cod_autoclose int output = open(path, O_WRONLY | O_CLOEXEC);
	if (output < 0 || chdir(COD_BUILD_ROOT) < 0)
		return cod_fail_errno(err, "cannot write the root filesystem: %m");
	return cod_archive_pack(output, root->epoch, err);
}

static bool write_raw(const struct cod_build_root *root, const char *path, struct cod_error *err)
{
	return cod_disk_write(root, path, COD_MIB, err);
}

static bool write_qcow2(const struct cod_build_root *root, const char *path, struct cod_error *err)
{
	struct cod_command convert = {
		.argv = COD_ARGV("qemu-img", "convert", "-f", "raw", "-O", "qcow2", RAW, path),
		.timeout_ms = COD_TOOL_TIMEOUT_MS,
	};
	if (!write_raw(root, RAW, err))
		return false;
	if (!cod_process_run(&convert, NULL, err))
		return false;

	return cod_tree_remove(RAW, err);
}

static bool write_vhd(const struct cod_build_root *root, const char *path, struct cod_error *err)
{
	if (!write_raw(root, path, err))
		return false;
	return cod_vhd_add_footer(root, path, err);
}

static bool write_raw_tar_gz(const struct cod_build_root *root, const char *path, struct cod_error *err)
{
	if (!cod_disk_write(root, RAW, 1024 * COD_MIB, err))
		return false;

	/* Holes are found by reading, as the host's file system may have its own idea of where they are. */
	cod_autofree char *mtime = cod_format("--mtime=@%lld", (long long)root->epoch);
	if (!cod_tool(root, err, "tar", "--create", "--format=oldgnu", "--sparse", "--hole-detection=raw", mtime,
	              "--use-compress-program=gzip --fast --no-name", "--file", path, RAW))
		return false;

	return cod_tree_remove(RAW, err);
}

static const struct cod_file_format formats[] = {
	[COD_FORMAT_TAR] = { .extension = "tar", .write = write_tar },
	[COD_FORMAT_RAW] = { .extension = "raw", .write = write_raw },
	[COD_FORMAT_QCOW2] = { .extension = "qcow2",
	                       .write = write_qcow2,
	                       .host_tool = "qemu-img",
	                       .host_package = "qemu-utils" },
	[COD_FORMAT_VHD] = { .extension = "vhd", .write = write_vhd },
	[COD_FORMAT_RAW_TAR_GZ] = { .extension = "tar.gz", .write = write_raw_tar_gz },
};

const struct cod_file_format *cod_file_format(enum cod_image_format format)
{
	return &formats[format];
}

bool cod_file_format_check_tools(enum cod_image_format format, struct cod_error *err)
{
	const struct cod_file_format *row = &formats[format];
	return !row->host_tool || cod_process_need(row->host_tool, row->host_package, err);
}
