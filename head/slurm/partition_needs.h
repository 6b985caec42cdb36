/* What the partitions of the cluster file need from the accounting database. */
#pragma once

#include "cluster/spec.h"

/* Adds the allowed accounts that the database lacks. Slurm lets everyone in where it knows none of a partition's. */
bool cod_partitions_enter_accounts(const struct cod_spec *spec, struct cod_error *err);
/* Gives a partition the QOS that it lacks. While Slurm has no such QOS, an alert says so. */
bool cod_partitions_mend_qos(const struct cod_spec *spec, struct cod_error *err);
