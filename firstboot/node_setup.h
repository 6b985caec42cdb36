/* How a running node follows a change of the cluster's users, files, mounts and hook. */
#pragma once

#include "cluster/messages.h"
#include "system/host.h"

struct cod_node_setup {
	struct cod_machine_setup wanted; /* the head's latest word */
	struct cod_mounts mounts;        /* the user's, as this machine has them */
	bool is_pending;                 /* some of what is wanted has yet to be done */
	bool needs_drain;                /* the rest has to wait until no job runs here */
};

/* These two take *@setup over, and leave it zero. */

/* The boot is about to apply @setup, but it takes away no mount. */
void cod_node_setup_begin(struct cod_node_setup *self, struct cod_machine_setup *setup);
void cod_node_setup_want(struct cod_node_setup *self, struct cod_machine_setup *setup);

/* Whether cod_node_setup_apply() has anything to do now. */
bool cod_node_setup_is_due(const struct cod_node_setup *self, bool is_drained);
/* Does what is pending. Unless the node @is_drained, it leaves out whatever would disturb a job. */
bool cod_node_setup_apply(struct cod_node_setup *self, const struct cod_host *host, bool is_drained,
                          struct cod_error *err);
void cod_node_setup_free(struct cod_node_setup *self);
