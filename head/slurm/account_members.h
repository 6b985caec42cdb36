/* Who is to be in slurmdbd's accounts. */
#pragma once

#include "cluster/spec.h"

struct cod_account_members {
	struct cod_users users; /* each name once */
	/* The users from this index on are the directory's. One who is no longer among them leaves their accounts. */
	size_t first_of_directory;
};

void cod_account_members_list(const struct cod_spec *spec, struct cod_account_members *ret);
