/* How a running node follows a change of the cluster's users, files, mounts and hook. */
#pragma once

#include "system/host.h"

struct cod_node_site {
	json_t *mounts;   /* the user's, as this machine has them */
	json_t *wanted;   /* the head's latest word, as /v1/site gives it */
	bool is_pending;  /* some of that has yet to be done */
	bool needs_drain; /* the rest has to wait until no job runs here */
};

/* The machine's boot has set @site up, but has taken away no mount. */
void cod_node_site_begin(struct cod_node_site *self, json_t *site);
void cod_node_site_want(struct cod_node_site *self, json_t *site);
/* Whether cod_node_site_apply() has anything to do now. */
bool cod_node_site_is_due(const struct cod_node_site *self, bool is_drained);
/* Does what is pending. Unless the node @is_drained, it leaves out whatever would disturb a job. */
bool cod_node_site_apply(struct cod_node_site *self, const struct cod_host *machine, bool is_drained,
                         struct cod_error *err);
void cod_node_site_free(struct cod_node_site *self);
