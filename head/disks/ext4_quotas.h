/*
 * ext4's quotas on the home volume. A user's counts the files that they own, wherever on the volume. A project's counts
 * the files that carry its number, which is its gid. The limits are stored in the file system, and root is exempt.
 */
#pragma once

#include "cluster/disk_quotas.h"
#include "cluster/disk_use.h"

struct cod_ext4_quota {
	int64_t id;
	int64_t used_bytes;
	int64_t limit_bytes; /* 0 for none */
};

struct cod_ext4_quotas {
	struct cod_ext4_quota *items;
	size_t count;
};

/* What this head has. Any user can ask. */
enum cod_home_kind cod_ext4_quotas_home_kind(void);

/* In these, @kind is COD_DISK_USER or COD_DISK_PROJECT. Users can read their own quota, and the rest needs root. */

bool cod_ext4_quota_read(enum cod_disk_kind kind, int64_t id, struct cod_ext4_quota *ret, struct cod_error *err);
/* Adds every id that has files or a limit. */
bool cod_ext4_quotas_list(enum cod_disk_kind kind, struct cod_ext4_quotas *ret, struct cod_error *err);
bool cod_ext4_quota_set(enum cod_disk_kind kind, int64_t id, int64_t limit_bytes, struct cod_error *err);
/*
 * Gives the folder @path and all in it the project number @id, which new files there then inherit. It stops at
 * @deadline_ms, and the next call goes on from there. It is cheap once it has finished.
 */
bool cod_ext4_quota_number_folder(const char *path, int64_t id, int64_t deadline_ms, struct cod_error *err);
