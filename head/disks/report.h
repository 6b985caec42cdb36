/* Where the head keeps its last look at the disks and the quotas. */
#pragma once

#include "cluster/disk_use.h"

/* It needs root. */
bool cod_disk_report_publish(const struct cod_disk_report *report, struct cod_error *err);
/* All of it, for root and the daemon. It is empty until the head has booted. */
void cod_disk_report_read(struct cod_disk_report *ret);
/* What concerns the caller, who can be any user: the disks, their own quota as it is now, and their projects'. */
void cod_disk_report_read_own(struct cod_disk_report *ret);
