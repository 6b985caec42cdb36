/* Disks besides the root's. Only one that is wholly blank is ever formatted. */
#pragma once

#include "common/schema.h"

struct cod_disk_signature {
	char *type, *label; /* either may be NULL */
};

struct cod_disk_contents {
	struct {
		struct cod_disk_signature *items;
		size_t count;
	} signatures;
};

COD_DEFINE_CLEAR(cod_disk_contents)

/* Adds the whole disks that match any of the glob @patterns, each once, however many names it has. */
void cod_disks_match(const char *const *patterns, struct cod_strings *devices);

/* There are no signatures only if @device can be read and is blank. */
bool cod_disk_probe(const char *device, struct cod_disk_contents *ret, struct cod_error *err);
/*
 * Makes an ext4 with @label if @device is blank. Succeeds if it then holds an ext4 and nothing else, which must have
 * that label unless @any_label. Fails with COD_ERROR_EXISTS if it holds something else.
 */
bool cod_disk_claim(const char *device, const char *label, bool any_label, struct cod_error *err);
/* Repairs what is safe to repair in the ext4 on @device, and mounts it. */
bool cod_disk_mount(const char *device, const char *path, const char *options, struct cod_error *err);
/* Only that check. It replays the journal, and repairs what is safe to repair. */
bool cod_disk_check(const char *device, struct cod_error *err);
/* Runs a program that works on a file system, and so may take long. */
bool cod_disk_run_tool(const char *const *argv, struct cod_error *err);
/* The kernel's name, such as vdb, for the device that has the file system of @path. */
bool cod_disk_name_under(const char *path, char **ret_name, struct cod_error *err);

bool cod_is_mount_point(const char *path);
