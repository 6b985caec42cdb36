/* The node config tells a machine which cluster it belongs to, and as what. It comes as a seed file or user-data. */
#pragma once

#include "cluster/cluster.h"

#define COD_NODE_CONFIG_VERSION 1
/* The tag or attribute by which a cloud's machine is told where its head is. */
#define COD_HEAD_TAG "cod-head"
#define COD_HEAD_ADDRESS_PATTERN "[A-Za-z0-9.-]*"

struct cod_node_config {
	char *cluster;
	enum cod_role role;
	char *token_text;
	struct cod_token token; /* filled in from the text when the config is made or read */
	char *lasting_pin;      /* of the head's key that replaces the token's, or has done so; may be NULL */
	enum cod_discovery_method discovery;
	bool is_existing; /* the machine ran before cod came */
	char *instance;   /* the machine's id, where no metadata service gives one; may be NULL */

	/* A node's. */
	char *group;
	char *head_address; /* may be NULL or "" */
	bool mounts_home;   /* an existing machine is to mount the head's /home */

	/* The head's. */
	struct cod_spec *spec;
	char *awaited_spec; /* if not NULL, the hash of the whole spec, which is to follow over SSH */
	struct cod_head_keys keys;
	/* A head that takes another's place has the pin, and no token or key. It finds them on the storage. */
	char *resumed_pin;
	bool restores_saved_state;       /* it goes back to the state that the last hand-off has saved */
	char *serial;                    /* see COD_HEAD_SERIAL_PATH; with NULL the head makes one up */
	struct cod_strings home_devices; /* patterns, one of which the device of the volume for /home will match */
};

/* Reading checks it. */
COD_DEFINE_CLEAR(cod_node_config)

/*
 * The config for the nodes of @group, or for the head if that is NULL. Only the first head's holds keys, and
 * on a cloud those are not the lasting ones. @head_address may be NULL.
 */
void cod_node_config_make(const struct cod_cluster *cluster, const char *group, enum cod_discovery_method discovery,
                          const char *head_address, struct cod_node_config *ret);
bool cod_node_config_load(const char *path, struct cod_node_config *ret, struct cod_error *err);
/* Only its owner can read the file. */
bool cod_node_config_store(const struct cod_node_config *config, const char *path, struct cod_error *err);

/* Whether the head's config has only the bare spec, as the whole would crowd the user-data or has a password. */
bool cod_spec_travels_apart(const struct cod_cluster *cluster);
void cod_spec_hash(const struct cod_spec *spec, char ret_hash[COD_SHA256_HEX]);

/* The cluster as a provider's group operations take it, from the head's own @config. */
struct cod_cluster *cod_node_config_cluster(const struct cod_node_config *config);
