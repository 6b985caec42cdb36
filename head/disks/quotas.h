/* Keeps the home volume's quotas as the spec has them. */
#pragma once

#include "cluster/disk_use.h"
#include "cluster/spec.h"
#include "common/clock.h"

/* The patience of a caller for whom someone is waiting. */
#define COD_DISK_QUOTAS_BRIEF_MS (10 * COD_SECOND)

/*
 * Sets the spec's quotas and lifts any other, and then publishes how much of them and of the disks is used. It takes up
 * to @patience_ms to count files that were in a project's folder before it had a quota; a later call counts the rest.
 * @ret_report may be NULL, and is filled as far as possible after a failure too.
 */
bool cod_disk_quotas_follow(const struct cod_spec *spec, int64_t patience_ms, struct cod_disk_report *ret_report,
                            struct cod_error *err);
