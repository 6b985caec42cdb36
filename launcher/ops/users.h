/* Adds, changes, locks, removes and lists the users of a running cluster. */
#pragma once

#include "launcher/ops/question.h"
#include "launcher/ops/remote.h"

struct cod_users_request {
	struct cod_target target;
	const struct cod_asker *asker;
	struct cod_strings names; /* one for adding, and none for a list */
	const char *account;      /* in place of names, for locking, unlocking and removing: its members */
	const char *expires;      /* for unlocking: their new last day; may be NULL */

	/* The rest is for adding. */
	struct cod_pairs settings;         /* by key of cod_user_options, as they are typed; ssh-key may repeat */
	struct cod_strings added_ssh_keys; /* files or keys' texts; unlike those among the settings, they drop no key */
	struct cod_strings unset;          /* keys of cod_user_options */
};

struct cod_users_result {
	struct cod_users users; /* all that the cluster then has */
	bool has_accounting;
	struct cod_strings chosen;  /* those whom the request was about */
	struct cod_strings changed; /* those of them who were not already as it asks */
	bool is_new;                /* for adding */
};

void cod_users_result_free(struct cod_users_result *result);

/* Each changes all or nothing, and can be run again after an interruption. */

/* Adding one who exists changes what is given. */
bool cod_users_op_add(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err);
/* An account's admins are locked only by name. */
bool cod_users_op_lock(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err);
bool cod_users_op_unlock(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err);
/*
 * For the user cod, this ends the keys and leaves the account. An account's admins, and its members who are in another
 * too, are removed only by name.
 */
bool cod_users_op_remove(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err);
bool cod_users_op_list(const struct cod_users_request *request, struct cod_users_result *ret, struct cod_error *err);
