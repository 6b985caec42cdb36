#include "system/disks.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"

#include <glob.h>
#include <sys/sysmacros.h>

#define EDGE_SIZE ((off_t)(4 * COD_MIB)) /* signatures lie this near to a disk's ends */
#define TOOL_TIMEOUT_MS (30 * COD_MINUTE)

static const struct cod_field signature_fields[] = {
	COD_FIELD(struct cod_disk_signature, type, "type"),
	COD_FIELD(struct cod_disk_signature, label, "label"),
	{ 0 },
};
static const struct cod_schema signature_schema = { .size = sizeof(struct cod_disk_signature),
	                                            .fields = signature_fields };

/* This is how wipefs prints them. */
static const struct cod_field contents_fields[] = {
	COD_LIST(struct cod_disk_contents, signatures, "signatures", &signature_schema, .required = true),
	{ 0 },
};
const struct cod_schema cod_disk_contents_schema = { .size = sizeof(struct cod_disk_contents),
	                                             .fields = contents_fields };

static bool is_partition(const char *device)
{
	cod_autofree char *path = cod_format("/sys/class/block/%s/partition", strrchr(device, '/') + 1);
	return cod_file_exists(path);
}

void cod_disks_match(const char *const *patterns, struct cod_strings *devices)
{
	for (; *patterns; patterns++) {
		glob_t found = { 0 };
		glob(*patterns, 0, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++) {
			cod_autofree char *device = realpath(found.gl_pathv[i], NULL);
			if (device && !is_partition(device))
				cod_strings_add_once(devices, device);
		}
		globfree(&found);
	}
}

/* libblkid's tools say of a disk that they cannot read just what they say of a blank one. */
static bool check_readable(const char *device, struct cod_error *err)
{
	cod_autoclose int fd = open(device, O_RDONLY | O_CLOEXEC);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	if (size < 0)
		return cod_fail(err, COD_ERROR_FAILED, "cannot read %s: %m", device);
	if (size < EDGE_SIZE)
		return cod_fail(err, COD_ERROR_FAILED, "%s has only %lld bytes", device, (long long)size);

	cod_autofree char *edge = cod_new(1, EDGE_SIZE);
	errno = EIO;
	if (pread(fd, edge, EDGE_SIZE, 0) != EDGE_SIZE || pread(fd, edge, EDGE_SIZE, size - EDGE_SIZE) != EDGE_SIZE)
		return cod_fail(err, COD_ERROR_FAILED, "cannot read %s: %m", device);
	return true;
}

/* An Atari partition table has no magic number, so libblkid now and then sees one in a new encrypted disk's noise. */
static void drop_false_signatures(struct cod_disk_contents *contents)
{
	for (size_t i = contents->signatures.count; i-- > 0;) {
		struct cod_disk_signature *signature = &contents->signatures.items[i];
		if (!cod_equal(signature->type, "atari"))
			continue;

		cod_schema_clear(&signature_schema, signature);
		cod_list_remove(&contents->signatures, signature);
	}
}

/* wipefs runs the probe of `blkid -p`, but also lists a signature whose checksum is bad, and a lone backup GPT. */
bool cod_disk_probe(const char *device, struct cod_disk_contents *ret, struct cod_error *err)
{
	*ret = (struct cod_disk_contents){ 0 };
	if (!check_readable(device, err))
		return false;

	struct cod_command command = { .argv = COD_ARGV("wipefs", "--no-act", "--json", "--output", "TYPE,LABEL", "--",
		                                        device) };
	cod_autofree char *output = NULL;
	if (!cod_process_run(&command, &output, err))
		return false;

	/* Older versions print nothing in place of an empty list. */
	if (!*cod_trim(output))
		return true;
	if (!cod_schema_parse(&cod_disk_contents_schema, output, strlen(output), ret, err))
		return cod_fail_within(err, "what wipefs says of %s", device);

	drop_false_signatures(ret);
	return true;
}

bool cod_disk_run_tool(const char *const *argv, struct cod_error *err)
{
	cod_autofree char *output = NULL;
	return cod_process_run(&(struct cod_command){ .argv = argv, .timeout_ms = TOOL_TIMEOUT_MS }, &output, err);
}

bool cod_disk_claim(const char *device, const char *label, bool any_label, struct cod_error *err)
{
	cod_auto(cod_disk_contents, contents);
	if (!cod_disk_probe(device, &contents, err))
		return false;

	/* mke2fs writes the superblock last, so a power cut leaves the disk either blank or whole. */
	if (contents.signatures.count == 0) {
		cod_log("%s is blank; making the file system %s on it", device, label);
		return cod_disk_run_tool(
			COD_ARGV("mke2fs", "-q", "-t", "ext4", "-m", "0", "-E", "nodiscard", "-L", label, device), err);
	}

	const struct cod_disk_signature *first = contents.signatures.items;
	bool is_only_ext4 = contents.signatures.count == 1 && cod_equal(first->type, "ext4");
	if (is_only_ext4 && (any_label || cod_equal(first->label, label)))
		return true;

	cod_autofree char *types = NULL;
	cod_each (signature, contents.signatures)
		cod_append_item(&types, ", ", signature->type ?: "");
	return cod_fail(err, COD_ERROR_EXISTS, "%s holds something that cod did not create (%s), and is left as it is",
	                device, types);
}

bool cod_disk_check(const char *device, struct cod_error *err)
{
	/* The status 1 says that it has been repaired. */
	if (!cod_disk_run_tool(COD_ARGV("sh", "-c", "e2fsck -p \"$0\" >&2 || [ $? = 1 ]", device), err))
		return cod_fail_within(err, "the file system on %s needs repair with e2fsck", device);
	return true;
}

bool cod_disk_mount(const char *device, const char *path, const char *options, struct cod_error *err)
{
	if (!cod_disk_check(device, err))
		return false;

	return cod_disk_run_tool(COD_ARGV("mount", "--mkdir", "--types", "ext4", "--options", options, "--source",
	                                  device, "--target", path),
	                         err);
}

bool cod_disk_name_under(const char *path, char **ret_name, struct cod_error *err)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return cod_fail_errno(err, "cannot find %s: %m", path);

	cod_autofree char *link = cod_format("/sys/dev/block/%u:%u", major(status.st_dev), minor(status.st_dev));
	cod_autofree char *device = realpath(link, NULL);
	if (!device)
		return cod_fail_errno(err, "cannot find the device of %s: %m", path);

	*ret_name = cod_copy(strrchr(device, '/') + 1);
	return true;
}

bool cod_is_mount_point(const char *path)
{
	struct statx status;
	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &status) == 0 &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}
