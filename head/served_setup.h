/* The setup that the head serves to its nodes: users, mounts, hooks and files. */
#pragma once

#include "cluster/messages.h"
#include "cluster/spec.h"
#include "common/crypto.h"

struct cod_served_setup {
	struct cod_spec *spec;  /* its own copy */
	struct cod_users users; /* with only what a node needs of each */
	struct cod_admin_keys admin_keys;
	struct cod_project_groups projects;
	struct cod_directory *directory;
	struct cod_mounts shared_folders;
	struct cod_mounts nfs_mounts, container_mounts; /* for a head that exports its folders, and one that does not */
	struct cod_embedded_files slurm_files;
	char digest[COD_SHA256_HEX]; /* of all that, so that nodes can tell when to ask again */
};

/* Replaces what @served holds. */
void cod_served_setup_set(struct cod_served_setup *served, const struct cod_spec *spec,
                          const struct cod_head_keys *keys);
void cod_served_setup_free(struct cod_served_setup *served);
/* Whether two specs differ in nothing but what is served from here. */
bool cod_served_setup_is_all_that_differs(const struct cod_spec *a, const struct cod_spec *b);
/* The setup for a node of @group. It borrows all its members from @served, and must not be cleared. */
struct cod_machine_setup cod_served_setup_for_group(const struct cod_served_setup *served, const char *group,
                                                    bool exports_home);
