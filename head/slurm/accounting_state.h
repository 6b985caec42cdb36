/* What slurmdbd was last given, so that only changes are passed on. */
#pragma once

#include "cluster/protocol.h"
#include "cluster/slurm_account.h"
#include "cluster/users.h"

#define COD_ACCOUNTING_STATE_PATH COD_MACHINE_STATE "/accounting.json"

struct cod_accounted_user {
	struct cod_user given;       /* only the name, the accounts, is_admin and the limits */
	struct cod_strings restated; /* the keys that are to be given again, changed or not */
	struct cod_strings closed;   /* the accounts that they have left, which still have jobs of theirs */
	bool is_of_directory;
	bool has_left; /* the directory no longer lists them, so all their accounts are closed */
	bool is_new;   /* slurmdbd has not been given this user yet; it is not stored */
};

struct cod_accounted_users {
	struct cod_accounted_user *items;
	size_t count;
};

struct cod_accounted_account {
	struct cod_slurm_account given; /* only the name, once its section has been removed */
	bool was_made;                  /* for its section */
};

struct cod_accounted_accounts {
	struct cod_accounted_account *items;
	size_t count;
};

struct cod_accounting_state {
	char *private_data; /* may be NULL */
	struct cod_accounted_users users;
	struct cod_accounted_accounts accounts;
};

COD_DEFINE_CLEAR(cod_accounted_user)
COD_DEFINE_CLEAR(cod_accounted_account)
COD_DEFINE_CLEAR(cod_accounting_state)

/* One that cannot be read is empty. Every user's settings are then given again, and no limit is lifted. */
void cod_accounting_state_load(struct cod_accounting_state *ret);
bool cod_accounting_state_store(const struct cod_accounting_state *state, struct cod_error *err);
/* NULL if there is none. */
struct cod_accounted_user *cod_accounting_state_find(const struct cod_accounting_state *state, const char *name);
