#include "discovery/nocloud.h"

#include "cluster/protocol.h"
#include "common/json.h"
#include "common/process.h"
#include "common/text_file.h"

#include <sys/mount.h>

/* The disk's own modes may let anyone read it, so it goes inside a folder that only root can enter. */
#define MOUNT_POINT COD_MACHINE_RUN "/nocloud/disk"
#define FILE_MAX (16 * COD_MIB)

/* Cuts the quotes or a comment off a value, in place. */
static char *yaml_scalar(char *text)
{
	text += strspn(text, " \t");
	if (*text == '"' || *text == '\'') {
		*strchrnul(text + 1, *text) = '\0';
		return text + 1;
	}
	char *comment = strstr(text, " #");
	if (comment)
		*comment = '\0';
	return cod_trim(text);
}

static void parse_yaml(const char *text, struct cod_facts *facts)
{
	cod_autofree char *copy = cod_unix_lines(cod_copy(text));
	bool in_keys = false;
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		if (*line && !strchr(" -#", *line)) {
			const char *key = yaml_scalar(strsep(&line, ":"));
			in_keys = cod_equal(key, "public-keys");
			if (line && !facts->instance && cod_equal(key, "instance-id"))
				facts->instance = cod_copy(yaml_scalar(line));
		}
		if (line && in_keys)
			cod_facts_add_keys(facts, yaml_scalar(line + strspn(line, " -")));
	}
}

void cod_nocloud_parse_meta_data(const char *text, struct cod_facts *facts)
{
	json_auto_t *json = json_loads(text, 0, NULL);
	if (!json) {
		parse_yaml(text, facts);
		return;
	}

	if (*cod_json_text(json, "instance-id"))
		facts->instance = cod_copy(cod_json_text(json, "instance-id"));
	cod_facts_add_keys(facts, cod_json_text(json, "public-keys"));
	cod_json_each (key, json_object_get(json, "public-keys"))
		cod_facts_add_keys(facts, json_string_value(key) ?: "");
}

static bool mount_disk(const char *device, const char *type, struct cod_error *err)
{
	if (!cod_folder_make(COD_MACHINE_RUN, 0755, err))
		return false;
	if (!cod_folder_make(MOUNT_POINT, 0700, err))
		return false;

	umount2(MOUNT_POINT, MNT_DETACH); /* A run that was killed may have left it mounted. */
	if (mount(device, MOUNT_POINT, type, MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
		return cod_fail(err, COD_ERROR_FAILED, "cannot mount the NoCloud disk %s as %s: %m", device, type);
	return true;
}

static bool read_files(struct cod_facts *facts, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes meta_data = { 0 };
	if (!cod_file_read(MOUNT_POINT "/meta-data", FILE_MAX, &meta_data, err))
		return false;
	if (!cod_file_read(MOUNT_POINT "/user-data", FILE_MAX, &facts->user_data, err))
		return false;

	cod_nocloud_parse_meta_data(meta_data.data, facts);
	return true;
}

static bool read_disk(const char *device, const char *type, struct cod_facts *facts, struct cod_error *err)
{
	if (!mount_disk(device, type, err))
		return false;

	bool done = read_files(facts, err);
	umount2(MOUNT_POINT, MNT_DETACH);
	if (!done)
		return cod_fail_within(err, "the NoCloud disk %s", device);
	return true;
}

/* blkid reads the disks themselves, whereas udev may not have made its links yet. */
bool cod_nocloud_describe(struct cod_facts *facts, struct cod_error *err)
{
	cod_autofree char *listing = NULL;
	struct cod_command blkid = { .argv = COD_ARGV("blkid", "--cache-file", "/dev/null", "--output", "export") };
	/* It also fails when it finds no disk at all. */
	if (!cod_process_run(&blkid, &listing, err) && err->kind != COD_ERROR_FAILED)
		return false;

	const char *device = NULL;
	const char *label = NULL;
	const char *type = NULL;
	for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
		device = cod_after(line, "DEVNAME=") ?: device;
		label = cod_after(line, "LABEL=") ?: label;
		type = cod_after(line, "TYPE=") ?: type;
		if (device && cod_matches(label, "cidata|CIDATA") && cod_matches(type, "iso9660|vfat"))
			return read_disk(device, type, facts, err);
		if (!*line)
			device = label = type = NULL;
	}
	return cod_fail(err, COD_ERROR_NOT_FOUND,
	                "this machine has no seed file, no NoCloud disk and no cloud that cod knows");
}
