/* Users, sorted by account, so that one call of sacctmgr serves many. A call for each would take minutes. */
#pragma once

#include "common/error.h"
#include "common/map.h"

struct cod_user_batch {
	char *account;
	struct cod_strings names;
};

struct cod_user_batches {
	struct cod_user_batch *items;
	size_t count;
};

void cod_user_batches_add(struct cod_user_batches *batches, const char *account, const char *name);
void cod_user_batches_free(struct cod_user_batches *batches);

/* Gives each user's association with the account of their batch a @setting, such as MaxJobs=2. */
bool cod_user_batches_modify(const struct cod_user_batches *batches, const char *setting, struct cod_error *err);
/* Makes the account of their batch each user's default. */
bool cod_user_batches_set_default(const struct cod_user_batches *batches, struct cod_error *err);
/*
 * Takes the users @names out of @account, or with NULL out of the database, and puts those who have gone into @gone.
 * slurmdbd keeps a user while it has not heard of the end of one of their jobs.
 */
void cod_user_batch_delete(const char *account, const struct cod_strings *names, struct cod_map *gone);
