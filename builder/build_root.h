/*
 * Where a file is made: the working folder of a user namespace, with the unpacked image in it. Disks are made with
 * the image's own tools, so that the host needs few, and their versions leave no mark.
 */
#pragma once

#include "common/clock.h"
#include "common/crypto.h"

#include <time.h>

#define COD_BUILD_ROOT "root"
#define COD_TOOL_TIMEOUT_MS (30 * COD_MINUTE)

struct cod_build_root {
	time_t epoch;     /* no file in the image is newer */
	const char *seed; /* identifiers come from it, so that the same inputs give the same file */
};

struct cod_uuid {
	unsigned char bytes[16];
	char text[37];
};

struct cod_uuid cod_build_root_uuid(const struct cod_build_root *root, const char *purpose);

/* Lets the image's tools see the working folder. */
bool cod_build_root_open(struct cod_error *err);
/* Runs one of the image's tools on relative paths. @input is a descriptor, or 0 for none. */
bool cod_build_root_run(const struct cod_build_root *root, const char *const *argv, int input, struct cod_error *err);
#define cod_tool(root, err, ...) cod_build_root_run(root, COD_ARGV(__VA_ARGS__), 0, err)

/* Writes into the existing file @path. */
bool cod_build_root_write_at(const char *path, int64_t offset, const void *data, size_t size, struct cod_error *err);
