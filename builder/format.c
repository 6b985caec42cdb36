#include "builder/format.h"

#include "builder/disk.h"
#include "builder/vhd.h"
#include "common/archive.h"
#include "common/process.h"

/* GCP insists on this name. */
#define RAW "disk.raw"

static bool write_tar(const struct cod_build_root *shop, const char *path, struct cod_error *err)
{
	cod_autoclose int output = open(path, O_WRONLY | O_CLOEXEC);
	if (output < 0 || chdir(COD_WORKSHOP_ROOT) < 0)
		return cod_fail_errno(err, "cannot write the root filesystem: %m");
	return cod_archive_pack(output, shop->epoch, err);
}

static bool write_raw(const struct cod_build_root *shop, const char *path, struct cod_error *err)
{
	return cod_disk_write(shop, path, COD_MIB, err);
}

static bool write_qcow2(const struct cod_build_root *shop, const char *path, struct cod_error *err)
{
	struct cod_command convert = {
		.argv = COD_ARGV("qemu-img", "convert", "-f", "raw", "-O", "qcow2", RAW, path),
		.timeout_ms = COD_WORKSHOP_TIMEOUT_MS,
	};
	return write_raw(shop, RAW, err) && cod_process_run(&convert, NULL, err) && cod_tree_remove(RAW, err);
}

static bool write_vhd(const struct cod_build_root *shop, const char *path, struct cod_error *err)
{
	return write_raw(shop, path, err) && cod_vhd_add_footer(shop, path, err);
}

static bool write_raw_tar_gz(const struct cod_build_root *shop, const char *path, struct cod_error *err)
{
	cod_autofree char *mtime = cod_format("--mtime=@%lld", (long long)shop->epoch);
	/* Holes are found by reading, as the host's file system may have its own idea of where they are. */
	return cod_disk_write(shop, RAW, 1024 * COD_MIB, err) &&
	       cod_tool(shop, err, "tar", "--create", "--format=oldgnu", "--sparse", "--hole-detection=raw", mtime,
	                "--use-compress-program=gzip --fast --no-name", "--file", path, RAW) &&
	       cod_tree_remove(RAW, err);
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
