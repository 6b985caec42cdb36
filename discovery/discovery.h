/* How a machine learns what it is, and where its head is. */
#pragma once

#include "cluster/node_config.h"
#include "common/net.h"

struct cod_platform {
	struct cod_node_config config;
	char *instance;             /* the provider's id for this machine; NULL where there is none */
	json_t *ssh_keys;           /* public keys that the provider offers for the admin; may be NULL */
	bool has_foreign_user_data; /* the user-data has parts that are not cod's, for cloud-init to run */
};

/* Fails with ENOENT on a machine that was given no node config. */
bool cod_platform_learn(struct cod_platform *ret, struct cod_error *err);
void cod_platform_free(struct cod_platform *platform);

/*
 * One attempt, by the method that the node config names. @address holds the last one that was tried, or "".
 * EINVAL means that trying again cannot help.
 */
bool cod_discovery_find_head(struct cod_platform *platform, char address[INET_ADDRSTRLEN], struct cod_error *err);
