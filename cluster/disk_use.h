/* How full the head's disks are, and how much of each disk quota is used. */
#pragma once

#include "common/schema.h"

/* From this percentage on the user is warned at login, and the admins get an alert. */
#define COD_DISK_WARNING_PERCENT 90

enum cod_disk_kind {
	COD_DISK_HOME, /* the volume or file system that has /home */
	COD_DISK_HEAD, /* the head's root disk */
	COD_DISK_USER,
	COD_DISK_PROJECT,
};

extern const char *const cod_disk_kind_names[];

struct cod_disk_use {
	enum cod_disk_kind kind;
	char *name; /* of the user or the project; else NULL */
	int64_t used_bytes;
	int64_t limit_bytes;             /* the quota, or what users can fill of a disk */
	int64_t used_files, limit_files; /* a disk's inodes; 0 if it has no fixed number */
};

struct cod_disk_report {
	/* The disks, and then the quotas that are enforced. */
	struct {
		struct cod_disk_use *items;
		size_t count;
	} uses;
	bool home_lacks_quotas; /* it has a volume that could not be mounted with them */
	char *not_enforced;     /* a sentence, if some quota of the spec is not; else NULL */
};

COD_DEFINE_CLEAR(cod_disk_use)
COD_DEFINE_CLEAR(cod_disk_report)

static inline bool cod_disk_use_is_quota(const struct cod_disk_use *use)
{
	return use->kind == COD_DISK_USER || use->kind == COD_DISK_PROJECT;
}

/* Of its bytes or of its inodes, whichever is nearer to the end. It is rounded down. */
int cod_disk_use_percent(const struct cod_disk_use *use);
/* Such as "User ada has used 4.6 GB of a disk quota of 5.0 GB (92%)." */
char *cod_disk_use_sentence(const struct cod_disk_use *use);
