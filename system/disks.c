#include "system/disks.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"

#include <glob.h>

#define EDGE_SIZE ((off_t)(4 * COD_MIB)) /* signatures lie this near to a disk's ends */
#define TOOL_TIMEOUT_MS (30 * COD_MINUTE)

static bool is_partition(const char *device)
{
	cod_autofree char *path = cod_format("/sys/class/block/%s/partition", strrchr(device, '/') + 1);
	return cod_file_exists(path);
}

void cod_disks_match(const char *const *patterns, struct cod_strings *devices)
{
	json_auto_t *seen = json_array();
	for (; *patterns; patterns++) {
		glob_t found = { 0 };
		glob(*patterns, 0, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++) {
			cod_autofree char *device = realpath(found.gl_pathv[i], NULL);
			if (device && !is_partition(device) && !cod_json_contains(seen, device))
				json_array_append_new(seen, json_string(device));
		}
		globfree(&found);
	}
	cod_json_to_strings(seen, devices);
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
	return (pread(fd, edge, EDGE_SIZE, 0) == EDGE_SIZE &&
	        pread(fd, edge, EDGE_SIZE, size - EDGE_SIZE) == EDGE_SIZE) ||
	       cod_fail(err, COD_ERROR_FAILED, "cannot read %s: %m", device);
}

/* wipefs runs the probe of `blkid -p`, but also lists a signature whose checksum is bad, and a lone backup GPT. */
bool cod_disk_probe(const char *device, json_t **ret_signatures, struct cod_error *err)
{
	struct cod_command command = { .argv = COD_ARGV("wipefs", "--no-act", "--json", "--output", "TYPE,LABEL", "--",
		                                        device) };
	cod_autofree char *output = NULL;
	json_auto_t *report = NULL;
	if (!check_readable(device, err) || !cod_process_run(&command, &output, err))
		return false;
	/* Older versions print nothing in place of an empty list. */
	if (*cod_trim(output) && !cod_json_parse(output, strlen(output), &report, err))
		return cod_fail_within(err, "what wipefs says of %s", device);
	if (report && !json_is_array(json_object_get(report, "signatures")))
		return cod_fail(err, COD_ERROR_MALFORMED, "wipefs gives no list of the signatures on %s", device);
	*ret_signatures = report ? json_incref(json_object_get(report, "signatures")) : json_array();
	return true;
}

static bool run_tool(const char *const *argv, struct cod_error *err)
{
	cod_autofree char *output = NULL;
	return cod_process_run(&(struct cod_command){ .argv = argv, .timeout_ms = TOOL_TIMEOUT_MS }, &output, err);
}

bool cod_disk_claim(const char *device, const char *label, bool any_label, struct cod_error *err)
{
	json_auto_t *signatures = NULL;
	if (!cod_disk_probe(device, &signatures, err))
		return false;
	/* mke2fs writes the superblock last, so a power cut leaves the disk either blank or whole. */
	if (json_array_size(signatures) == 0) {
		cod_log("%s is blank; making the file system %s on it", device, label);
		return run_tool(
			COD_ARGV("mke2fs", "-q", "-t", "ext4", "-m", "0", "-E", "nodiscard", "-L", label, device), err);
	}
	if (json_array_size(signatures) == 1 && cod_equal(cod_json_text_at(signatures, "0.type"), "ext4") &&
	    (any_label || cod_equal(cod_json_text_at(signatures, "0.label"), label)))
		return true;
	cod_autofree char *types = NULL;
	cod_json_each (signature, signatures)
		cod_append_item(&types, ", ", cod_json_text(signature, "type"));
	return cod_fail(err, COD_ERROR_EXISTS, "%s holds something that cod did not make (%s), and is left as it is", device,
	                types);
}

bool cod_disk_mount(const char *device, const char *path, struct cod_error *err)
{
	/* The status 1 says that it has been repaired. */
	return (run_tool(COD_ARGV("sh", "-c", "e2fsck -p \"$0\" >&2 || [ $? = 1 ]", device), err) ||
	        cod_fail_within(err, "the file system on %s needs repair with e2fsck", device)) &&
	       run_tool(COD_ARGV("mount", "--mkdir", "--types", "ext4", "--source", device, "--target", path), err);
}

bool cod_is_mount_point(const char *path)
{
	struct statx status;
	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &status) == 0 &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}
