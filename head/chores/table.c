/* Every chore of the head. */
#include "head/chores/chore.h"

const struct cod_chore *const cod_chores[] = {
	NULL,
};
