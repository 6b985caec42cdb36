/* The operations of a provider that has a driver. */
#pragma once

#include "common/clock.h"
#include "providers/provider.h"

extern const struct cod_group_operations cod_cloud_groups;
extern const struct cod_home_operations cod_cloud_homes;
extern const struct cod_service_operations cod_cloud_service;
extern const struct cod_check *const cod_cloud_checks[];

bool cod_cloud_start(struct cod_cluster *cluster, const json_t *image_file, struct cod_error *err);
bool cod_cloud_stop(struct cod_cluster *cluster, struct cod_error *err);
bool cod_cloud_destroy(struct cod_cluster *cluster, struct cod_error *err);
bool cod_cloud_update_templates(struct cod_cluster *cluster, struct cod_error *err);
bool cod_cloud_remove_group(struct cod_cluster *cluster, const json_t *group, struct cod_error *err);
bool cod_cloud_console(const struct cod_cluster *cluster, const char *instance, char **ret_text, struct cod_error *err);
bool cod_cloud_keeps_image(const struct cod_cluster *cluster);

/* The rest of a cloud's row in the provider table. */
#define COD_CLOUD_PROVIDER(its_dialect)                                                                                \
	.driver = (its_dialect), .discovery = "metadata", .boot_timeout_ms = 15 * COD_MINUTE,                         \
	.boot_timeout_per_node_ms = COD_SECOND, .checks = cod_cloud_checks, .groups = &cod_cloud_groups,               \
	.service = &cod_cloud_service, .start = cod_cloud_start, .stop = cod_cloud_stop, .destroy = cod_cloud_destroy, \
	.update_templates = cod_cloud_update_templates, .remove_group = cod_cloud_remove_group,                        \
	.homes = &cod_cloud_homes, .console = cod_cloud_console, .keeps_image = cod_cloud_keeps_image
