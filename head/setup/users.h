/* The users on the head: their uids, accounts and homes, at its boot and when its spec changes. */
#pragma once

#include "system/host.h"
#include "system/used_ids.h"

/*
 * The boot calls these before and after the user's cloud-config, mounts and hook. Users are made before those, unless
 * /home cannot be mounted without them. The uids are stored in the head's config.
 */
bool cod_head_users_begin_boot(struct cod_host *host, struct cod_error *err);
bool cod_head_users_end_boot(struct cod_host *host, struct cod_error *err);

/* Completes @wanted with uids and former users, or refuses it. Nothing else changes. */
bool cod_head_users_check(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err);
/* Does that, and makes the new users and their homes. Those who go are still there, so this can be undone. */
bool cod_head_users_admit(const struct cod_spec *old, struct cod_spec *wanted, struct cod_error *err);
/* Removes those whom @wanted lacks, with their sessions and scrontab entries. */
bool cod_head_users_dismiss(const struct cod_spec *old, const struct cod_spec *wanted, struct cod_error *err);

/* A node's hook or cloud-config may have made users and groups that the head lacks. */
void cod_head_users_note_accounts_of_nodes(struct cod_used_ids *ids);

/* For the head's main loop: takes users out of the accounts that they have left, once their jobs there have ended. */
void cod_head_users_finish_moves(void);
