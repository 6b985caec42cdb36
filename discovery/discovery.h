/* How a machine learns what it is, and where its head is. */
#pragma once

#include "cluster/node_config.h"
#include "common/net.h"
#include "discovery/metadata.h"

struct cod_platform {
	struct cod_node_config config;
	char *instance;                /* the provider's id for this machine; NULL where there is none */
	struct cod_strings ssh_keys;   /* public keys that the provider offers for the admin */
	bool has_foreign_user_data;    /* the user-data has parts that are not cod's, for cloud-init to run */
	struct cod_metadata *metadata; /* NULL where there is no metadata service */
};

/*
 * A seed file that names its instance decides alone. Otherwise a NoCloud disk is asked, or else the metadata
 * service that DMI names, and a seed file counts only if their user-data has no node config.
 * Fails with COD_ERROR_NOT_FOUND on a machine that was given no node config.
 */
bool cod_platform_learn(struct cod_platform *ret, struct cod_error *err);
void cod_platform_free(struct cod_platform *platform);

/* These two may be repeated, and are true at once where there is nothing to do. */

/* Closes the metadata service to all but root and @also_user (or NULL), and the registrar to all but root. */
bool cod_platform_guard(const struct cod_platform *platform, const char *also_user, struct cod_error *err);
/* Tells a cloud that waits to hear it that this machine has booted. */
bool cod_platform_report_ready(struct cod_platform *platform, struct cod_error *err);

/* Sends what anyone but root asks of the metadata service to @port on the loopback. It may be repeated. */
bool cod_platform_divert_jobs(int port, struct cod_error *err);
/* Glob patterns for the disks that come and go with this machine. */
const char *const *cod_platform_own_disks(const struct cod_platform *platform);

/*
 * One attempt, by the method that the node config names. @address holds the last one that was tried, or "".
 * COD_ERROR_INVALID means that trying again cannot help.
 */
bool cod_discovery_find_head(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err);
