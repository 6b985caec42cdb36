/* The operations of a provider that has a driver. */
#pragma once

#include "providers/cloud/driver.h"
#include "providers/cloud/groups.h"

extern const struct cod_home_operations cod_cloud_homes;
extern const struct cod_catalog_operations cod_cloud_catalog;
extern const struct cod_check *const cod_cloud_checks[];

bool cod_cloud_preview(const struct cod_provider *provider, const struct cod_access *access, struct cod_spec *spec,
                       enum cod_preview_purpose purpose, struct cod_preview *preview, struct cod_error *err);
bool cod_cloud_check_host_options(const struct cod_spec *spec, struct cod_strings *warnings, struct cod_error *err);
bool cod_cloud_start(struct cod_cluster *cluster, const struct cod_image_file *image_file, struct cod_error *err);
bool cod_cloud_stage_image(struct cod_cluster *cluster, const struct cod_image_file *image_file, char **ret_id,
                           struct cod_error *err);
bool cod_cloud_start_head(struct cod_cluster *cluster, struct cod_error *err);
bool cod_cloud_admit_ssh(struct cod_cluster *cluster, struct cod_error *err);
bool cod_cloud_remove_head(struct cod_cluster *cluster, struct cod_error *err);
/* Unlike the head's, this has account->provider, so a driver can make the template that a type lacks. */
bool cod_cloud_grow_from_launcher(struct cod_cluster *cluster, const char *group, int64_t size, struct cod_error *err);
bool cod_cloud_stop(struct cod_cluster *cluster, struct cod_error *err);
bool cod_cloud_destroy(struct cod_cluster *cluster, struct cod_error *err);
bool cod_cloud_update_templates(struct cod_cluster *cluster, struct cod_error *err);
bool cod_cloud_remove_group(struct cod_cluster *cluster, const struct cod_group *group, struct cod_error *err);
bool cod_cloud_console(struct cod_cluster *cluster, const char *instance, char **ret_text, struct cod_error *err);
char *cod_cloud_last_word(struct cod_cluster *cluster);
bool cod_cloud_keeps_image(const struct cod_cluster *cluster);

/* A cloud's struct cod_provider, but for .options, .image, .user_data_max, .image_id_pattern and .stock_images. */
#define COD_CLOUD_PROVIDER(its_name, its_driver, its_group_driver)                                                     \
	.name = (its_name), .driver = (its_driver),                                                                    \
	.groups = COD_CLOUD_GROUPS(its_name, its_group_driver, cod_cloud_grow_from_launcher),                          \
	.can = { .is_billed = true,                                                                                    \
		 .takes_cloud_options = true,                                                                          \
		 .head_identity_is_fixed = true,                                                                       \
		 .boots_stock_images = true,                                                                           \
		 .has_home_volume = true,                                                                              \
		 .has_catalog = true,                                                                                  \
		 .is_remote = true },                                                                                  \
	.discovery = COD_DISCOVERY_METADATA, .boot_timeout_per_node_ms = COD_SECOND, .checks = cod_cloud_checks,       \
	.homes = &cod_cloud_homes, .catalog = &cod_cloud_catalog, .preview = cod_cloud_preview,                        \
	.check_host_options = cod_cloud_check_host_options, .start = cod_cloud_start, .stop = cod_cloud_stop,          \
	.destroy = cod_cloud_destroy, .update_templates = cod_cloud_update_templates, .console = cod_cloud_console,    \
	.remove_group = cod_cloud_remove_group, .keeps_image = cod_cloud_keeps_image,                                  \
	.admit_ssh = cod_cloud_admit_ssh, .stage_image = cod_cloud_stage_image, .start_head = cod_cloud_start_head,    \
	.remove_head = cod_cloud_remove_head, .last_word = cod_cloud_last_word
