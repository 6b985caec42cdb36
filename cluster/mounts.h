/* File systems that exist elsewhere, and that every machine mounts. */
#pragma once

#include "cluster/origins.h"

#define COD_MOUNTS_MAX 64

struct cod_mount {
	char *path, *type, *source, *options;
	struct cod_origins origins;
};

struct cod_mounts {
	struct cod_mount *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_mount)

/* The settings of a mount, besides the path. */
extern const struct cod_option cod_mount_options[];

bool cod_mount_check_path(const char *path, struct cod_error *err);
/* NULL if there is none. */
struct cod_mount *cod_mounts_find(const struct cod_mounts *mounts, const char *path);
bool cod_mounts_check(const struct cod_mounts *mounts, struct cod_error *err);
