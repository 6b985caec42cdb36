/* What the files of Azure's driver offer each other. driver.h has the contracts of most. */
#pragma once

#include "providers/azure/arm.h"

/* Names need only be unique within the cluster's resource group. */
#define COD_AZURE_NETWORK COD_ARM_NETWORK "/virtualNetworks/cluster"
#define COD_AZURE_HEAD_FIREWALL COD_ARM_NETWORK "/networkSecurityGroups/head"
#define COD_AZURE_NODE_FIREWALL COD_ARM_NETWORK "/networkSecurityGroups/nodes"
#define COD_AZURE_PUBLIC_ADDRESS COD_ARM_NETWORK "/publicIPAddresses/head"
#define COD_AZURE_INTERFACE COD_ARM_NETWORK "/networkInterfaces/head"
#define COD_AZURE_PLACEMENT COD_ARM_COMPUTE "/proximityPlacementGroups/nodes"
#define COD_AZURE_HEAD COD_ARM_COMPUTE "/virtualMachines/head"
#define COD_AZURE_SCALE_SETS COD_ARM_COMPUTE "/virtualMachineScaleSets"

#define COD_AZURE_INTERCONNECT "InfiniBand"
#define COD_AZURE_WITH_STATUS "$expand=instanceView"
#define COD_AZURE_PRIVATE_ADDRESS "properties.ipConfigurations.0.properties.privateIPAddress"
#define COD_AZURE_ID_PATTERN "[A-Za-z0-9][A-Za-z0-9.-]{0,254}"

/* location.c. It leaves the base URLs "arm", "login" and "prices", and the token's "audience", in the session. */
bool cod_azure_locate(struct cod_account *account, struct cod_error *err);

/* credentials.c */
bool cod_azure_log_in(struct cod_account *account, struct cod_error *err);

/* resource_group.c. @inner is a path within the cluster's resource group. */
char *cod_azure_path(const struct cod_account *account, const char *inner);
json_t *cod_azure_reference(const struct cod_account *account, const char *inner);
bool cod_azure_get(struct cod_account *account, const char *what, const char *inner, const char *query, json_t **ret,
                   struct cod_error *err);
/* Creates the resource with the cluster's tags and those in @body, unless it is there. It takes @body over. */
bool cod_azure_ensure(struct cod_account *account, const char *what, const char *inner, const json_t *group,
                      json_t *body, struct cod_error *err);
/* Removes the resource group at @path with all that is in it, if its tag @key says that it is cod's. */
bool cod_azure_remove_tagged(struct cod_account *account, const char *path, const char *key, const char *value,
                             bool *ret_found, struct cod_error *err);
bool cod_azure_find_group(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_azure_create_group(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_remove_group(struct cod_account *account, bool *ret_found, struct cod_error *err);
bool cod_azure_find_clusters(struct cod_account *account, json_t *clusters, struct cod_error *err);

/* homes.c */
bool cod_azure_list_homes(struct cod_account *account, json_t *homes, struct cod_error *err);
/* Makes only the resource group. The step that follows makes the disk, so it also finishes an interrupted launch's. */
bool cod_azure_create_home(struct cod_account *account, json_t **ret_home, struct cod_error *err);
bool cod_azure_ensure_home_disk(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_claim_home(struct cod_account *account, const json_t *home, struct cod_error *err);
bool cod_azure_delete_home(struct cod_account *account, const json_t *home, struct cod_error *err);
/* A machine must be in its disk's zone, or like it in none, which is NULL. */
json_t *cod_azure_head_zones(const struct cod_account *account);
/* The head's "dataDisks"; NULL if the cluster has no home. */
json_t *cod_azure_home_attachment(const struct cod_account *account);

/* identity.c */
/* The head's "identity"; NULL if it is to have none. */
json_t *cod_azure_head_identity(const struct cod_account *account);
/* Gives @body, which creates or patches a scale set and has its "tags", the identity of @group. @set may be NULL. */
void cod_azure_set_job_identity(const json_t *group, const json_t *set, json_t *body);
bool cod_azure_find_role(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_azure_create_role(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_remove_role(struct cod_account *account, bool *ret_found, struct cod_error *err);
/* Adds the cluster of each role that cod has made, if roles may be read. */
bool cod_azure_find_role_owners(struct cod_account *account, json_t *clusters, struct cod_error *err);
bool cod_azure_assign_role(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_remove_assignment(struct cod_account *account, bool *ret_found, struct cod_error *err);

/* network.c */
json_t *cod_azure_subnet(const struct cod_account *account);
/* NULL if no zone was asked for. */
json_t *cod_azure_zones(const struct cod_account *account);
bool cod_azure_ensure_network(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_ensure_head_firewall(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_ensure_node_firewall(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_ensure_public_address(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_ensure_interface(struct cod_account *account, const json_t *group, struct cod_error *err);
/* Sets the fact "head_address". */
bool cod_azure_note_head_address(struct cod_account *account, struct cod_error *err);

/* machines.c */
/* What the head's properties and a scale set's profile have in common. */
bool cod_azure_profile(struct cod_account *account, const json_t *group, json_t **ret, struct cod_error *err);
/* Such as "running" or "deallocated"; "" until the machine has been given a host. */
const char *cod_azure_power(const json_t *machine);
bool cod_azure_is_on(const json_t *machine);
bool cod_azure_find_head(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_azure_create_head(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_start_head(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_list_machines(struct cod_account *account, json_t *machines, struct cod_error *err);
bool cod_azure_stop(struct cod_account *account, struct cod_error *err);
bool cod_azure_console(struct cod_account *account, const json_t *machine, char **ret_text, struct cod_error *err);

/* templates.c */
char *cod_azure_set_path(const struct cod_account *account, const char *name, const char *rest);
bool cod_azure_ensure_placement(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_ensure_scale_set(struct cod_account *account, const json_t *group, struct cod_error *err);
/* Adds to @patch what makes the new members of @set be of @type, if they are not. */
bool cod_azure_change_type(struct cod_account *account, const json_t *set, const char *type, json_t *patch,
                           struct cod_error *err);
bool cod_azure_update_template(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_azure_remove_scale_set(struct cod_account *account, const json_t *group, struct cod_error *err);

/* scale_sets.c */
bool cod_azure_list_nodes(struct cod_account *account, json_t *machines, struct cod_error *err);
bool cod_azure_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                    struct cod_error *err);
bool cod_azure_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err);
bool cod_azure_empty_scale_sets(struct cod_account *account, struct cod_error *err);

/* types.c */
/* Lends the capabilities of @type, by name; NULL if it is not offered. */
bool cod_azure_capabilities(struct cod_account *account, const char *type, const json_t **ret, struct cod_error *err);
const char *cod_azure_disk_controller(const json_t *capabilities);
bool cod_azure_list_types(struct cod_account *account, const json_t *wanted, json_t *types, struct cod_error *err);
bool cod_azure_price(struct cod_account *account, const char *type, double *ret_dollars, struct cod_error *err);

/* images.c */
bool cod_azure_list_images(struct cod_account *account, json_t *images, struct cod_error *err);
bool cod_azure_publish(struct cod_account *account, const char *path, const json_t *tags, char **ret_id,
                       struct cod_error *err);
bool cod_azure_delete_image(struct cod_account *account, const json_t *image, struct cod_error *err);
