/*
 * The users of the site's directory who may use this cluster, as the head last saw them. The list is on the lasting
 * storage, so reading it never waits for the directory, and an outage takes nobody out of it.
 */
#pragma once

#include "cluster/protocol.h"
#include "cluster/spec.h"

#define COD_DIRECTORY_MEMBERS_PATH COD_MACHINE_STATE "/directory-members.json"

/*
 * Adds them to @ret, each with a name, a uid, the accounts that @spec maps their groups to, and an e-mail address if
 * the directory has one. None has the name of a user of @spec. Their uids can be above COD_LAST_UID.
 */
void cod_directory_users_list(const struct cod_spec *spec, struct cod_users *ret);

/* The rest is the list as it is stored. */

struct cod_directory_member {
	char *name;
	int64_t uid, gid;
	char *email;
	struct cod_strings groups; /* those that the spec names */
};

struct cod_directory_members {
	int64_t reviewed_at; /* when each member's entry was last read, in seconds since 1970 */
	struct {
		struct cod_directory_member *items;
		size_t count;
	} all;
};

COD_DEFINE_CLEAR(cod_directory_member)
COD_DEFINE_CLEAR(cod_directory_members)

/* A list that cannot be read is empty. */
void cod_directory_members_load(struct cod_directory_members *ret);
bool cod_directory_members_store(const struct cod_directory_members *members, struct cod_error *err);
