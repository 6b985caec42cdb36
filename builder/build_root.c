#include "builder/build_root.h"

#include "common/process.h"

#include <sys/mount.h>

/* A second view of the image, so that the tree which is copied to the disk has no mount in it. */
#define TOOLS "tools"
#define WORK_IN_TOOLS "/mnt"

struct cod_uuid cod_build_root_uuid(const struct cod_build_root *root, const char *purpose)
{
	cod_autofree char *name = cod_format("%s %s", root->seed, purpose);
	unsigned char sum[32];
	if (!EVP_Digest(name, strlen(name), sum, NULL, EVP_sha256(), NULL))
		abort();

	struct cod_uuid uuid;
	memcpy(uuid.bytes, sum, sizeof(uuid.bytes));
	uuid.bytes[6] = (uuid.bytes[6] & 0x0f) | 0x40; /* version 4 */
	uuid.bytes[8] = (uuid.bytes[8] & 0x3f) | 0x80; /* RFC 4122's variant */

	char hex[2 * sizeof(uuid.bytes) + 1];
	cod_hex(uuid.bytes, sizeof(uuid.bytes), hex);
	snprintf(uuid.text, sizeof(uuid.text), "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16, hex + 20);
	return uuid;
}

bool cod_build_root_open(struct cod_error *err)
{
	if (!cod_folder_make(TOOLS, 0755, err) || !cod_folder_make(COD_BUILD_ROOT WORK_IN_TOOLS, 0755, err))
		return false;

	if (mount(COD_BUILD_ROOT, TOOLS, NULL, MS_BIND, NULL) < 0)
		return cod_fail_errno(err, "cannot mount the image's tools: %m");
	if (mount(".", TOOLS WORK_IN_TOOLS, NULL, MS_BIND, NULL) < 0)
		return cod_fail_errno(err, "cannot mount the image's tools: %m");
	return true;
}

static bool enter_tools(void *context)
{
	(void)context;
	return chroot(TOOLS) == 0 && chdir(WORK_IN_TOOLS) == 0;
}

bool cod_build_root_run(const struct cod_build_root *root, const char *const *argv, int input, struct cod_error *err)
{
	/* The caller's locale, time zone and TAR_OPTIONS would all show in the result. */
	cod_autostrings struct cod_strings line = { 0 };
	cod_strings_add(&line, "/usr/bin/env", "--ignore-environment", "PATH=/usr/sbin:/usr/bin", "TZ=UTC0");
	cod_strings_addf(&line, "SOURCE_DATE_EPOCH=%lld", (long long)root->epoch);
	cod_strings_extend(&line, argv);

	cod_autofree char *name = cod_format("the image's %s", argv[0]);
	cod_autofree char *complaint = NULL;
	struct cod_command command = {
		.name = name,
		.error_output = &complaint,
		.argv = cod_strings_argv(&line),
		.input = input,
		.prepare = enter_tools,
		.timeout_ms = COD_TOOL_TIMEOUT_MS,
	};
	if (cod_process_run(&command, NULL, err))
		return true;

	if (err->system_errno == ENOSPC || strstr(complaint, strerror(ENOSPC)))
		return cod_fail(err, COD_ERROR_NO_SPACE,
		                "the disk filled up; free some space, or set COD_CACHE to another disk");
	return false;
}

bool cod_build_root_write_at(const char *path, int64_t offset, const void *data, size_t size, struct cod_error *err)
{
	cod_autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || lseek(fd, offset, SEEK_SET) < 0 || !cod_write_all(fd, data, size))
		return cod_fail_errno(err, "cannot write the disk: %m");
	return true;
}
