/*
 * Who administers a cluster. The first admin is the user cod, with the launcher's key and those of ssh-pub-key-path.
 * The others are the users who have admin = yes.
 */
#pragma once

#include "cluster/head_keys.h"
#include "cluster/spec.h"

/* The keys of the user cod, as lines of authorized_keys. */
struct cod_admin_keys {
	struct cod_strings allowed;
	struct cod_strings ended; /* not even a provider that still offers one of these brings it back */
};

COD_DEFINE_CLEAR(cod_admin_keys)

/* Adds to @ret what follows from the @keys that the head was given, and from @spec. */
void cod_admin_keys_of(const struct cod_head_keys *keys, const struct cod_spec *spec, struct cod_admin_keys *ret);
/* A launch gives the head the launcher's key, and then the spec's. This leaves only the first, so that the spec rules.
 */
void cod_admin_keys_keep_launchers(struct cod_head_keys *keys);

/* In the rest, a NULL @name is whoever has the launcher's key. */

/* A locked admin counts, since a launcher's copy of the spec may not know of their unlocking. The head refuses them. */
bool cod_admins_include(const struct cod_spec *spec, const char *name);
/*
 * Refuses a change after which @name, who makes it, could not go on. Only they are known to get in, as any other admin
 * may have lost their key. It also refuses one after which every admin would expire.
 */
bool cod_admins_check_change(const struct cod_spec *current, const struct cod_spec *wanted, const char *name,
                             struct cod_error *err);
/* Says in whole lines who loses their rights by a change, and what they may still hold. NULL if nobody does. */
char *cod_admins_describe_loss(const struct cod_spec *current, const struct cod_spec *wanted);
