/* Every chore of the head. */
#include "head/chores/chore.h"
#include "head/chores/partitions.h"

const struct cod_chore *const cod_chores[] = {
	&cod_chore_partitions,
	NULL,
};
