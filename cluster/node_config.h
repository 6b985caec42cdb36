/* The node config tells a machine which cluster it belongs to, and as what. It comes as a seed file or user-data. */
#pragma once

#include "cluster/record.h"

#define COD_NODE_CONFIG_VERSION 1
/* The tag or attribute by which a cloud's machine is told where its head is. */
#define COD_HEAD_TAG "cod-head"
/* In a head's config: the hash of the whole spec, which is to follow over SSH. */
#define COD_AWAITED_SPEC "awaited_spec"
/* And an array of patterns, one of which the device of its volume for /home will match once that is attached. */
#define COD_HOME_DEVICES "home_devices"
#define COD_HEAD_ADDRESS_PATTERN "[A-Za-z0-9.-]*"

struct cod_node_config {
	json_t *json; /* the rest points into it */
	struct cod_token token;
	bool is_head;
	const char *cluster, *discovery;
	const char *group;        /* a node's */
	const char *head_address; /* a node's; may be "" */
	json_t *spec;             /* the head's */
};

/*
 * The config for the nodes of @group, or for the head if that is NULL. Only the head's holds keys.
 * @head_address may be NULL.
 */
json_t *cod_node_config_make(const struct cod_cluster *cluster, const char *group, const char *discovery,
                             const char *head_address);

/* A copy of the launcher's @spec, as the head gets it. */
json_t *cod_node_config_spec(const json_t *spec);
/* Whether the head's config has only the bare spec, as its users and files would crowd the user-data. */
bool cod_spec_travels_apart(const struct cod_cluster *cluster);
void cod_spec_hash(const json_t *spec, char ret_hash[COD_SHA256_HEX]);

bool cod_node_config_parse(json_t *json, struct cod_node_config *ret, struct cod_error *err);
bool cod_node_config_load(const char *path, struct cod_node_config *ret, struct cod_error *err);
/* The cluster as a provider's group operations take it, from the head's own @config. */
struct cod_cluster *cod_node_config_cluster(const struct cod_node_config *config);
void cod_node_config_free(struct cod_node_config *config);
