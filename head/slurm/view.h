/* Slurm's node records, as slurmctld has them. */
#pragma once

#include "cluster/protocol.h"

/* Starts each reason that cod gives, which tells its drains from an admin's. */
#define COD_REASON_MARK "cod: "

enum cod_record_flag {
	COD_RECORD_CLOUD = 1 << 0,
	COD_RECORD_BUSY = 1 << 1, /* a job holds it, or is still ending there */
	COD_RECORD_DOWN = 1 << 2,
	COD_RECORD_DRAIN = 1 << 3,
	COD_RECORD_SILENT = 1 << 4,
	COD_RECORD_INVALID = 1 << 5,
	COD_RECORD_POWERED_DOWN = 1 << 6,
	COD_RECORD_POWERING_UP = 1 << 7,
	COD_RECORD_POWERING_DOWN = 1 << 8,
	/* Any of these means that no slurmd has taken the record. */
	COD_RECORD_UNTAKEN = COD_RECORD_POWERED_DOWN | COD_RECORD_POWERING_UP | COD_RECORD_POWERING_DOWN,
};

struct cod_record {
	char name[COD_NODE_NAME_MAX + 1];
	char reason[128];
	struct cod_shape shape;
	unsigned flags;
};

struct cod_view {
	struct cod_record *records; /* sorted by name */
	size_t count;
};

void cod_view_free(struct cod_view *view);
void cod_view_sort(struct cod_view *view);
/* NULL if there is none. */
const struct cod_record *cod_view_find(const struct cod_view *view, const char *name);

/* These read, and cut up, the output of `scontrol -o show node` and `scontrol -o show partition`. */
void cod_view_parse(char *text, struct cod_view *ret);
/* Each partition's default memory per CPU in MiB, by name. */
json_t *cod_view_parse_default_memory(char *text);
