/*
 * A provider starts and removes machines. It knows nothing of Slurm. No other code tells one provider from another: it
 * asks what the provider can do.
 */
#pragma once

#include "providers/catalog.h"
#include "providers/group_provider.h"
#include "providers/homes.h"
#include "providers/host_checks.h"
#include "providers/image_kind.h"
#include "providers/preview.h"

struct cod_capabilities {
	bool is_billed;              /* its machines and volumes cost money for as long as they exist */
	bool takes_cloud_options;    /* those that are cloud_only; else it ignores them */
	bool head_identity_is_fixed; /* a head acts as the identity that it was made with */
	bool boots_stock_images;
	bool has_home_volume; /* so the head can enforce disk quotas */
	bool has_catalog;     /* it has .catalog: clusters that are found by their tags, types and published images */
	bool is_remote; /* its machines and homes are not on this host, and its lists lag behind what it has done */
};

struct cod_provider {
	const char *name;
	struct cod_capabilities can;
	const struct cod_option *options;    /* its own; NULL if it has none */
	enum cod_discovery_method discovery; /* what "auto" means here */
	int64_t boot_timeout_per_node_ms;    /* on top of groups->boot_timeout_ms */
	struct cod_image_kind image;
	size_t user_data_max;                  /* bytes, before any base64; 0 where machines take none */
	const struct cod_check *const *checks; /* ends with NULL */
	const struct cod_group_provider *groups;
	const struct cod_home_operations *homes;
	const struct cod_catalog_operations *catalog;

	/*
	 * Checks @spec, and settles what is the provider's to settle: the location, the home that home-from names, the
	 * groups' shapes, max-cores and prices. It adds to @preview, which comes from cod_preview_init().
	 */
	bool (*preview)(const struct cod_provider *provider, const struct cod_access *access, struct cod_spec *spec,
	                enum cod_preview_purpose purpose, struct cod_preview *preview, struct cod_error *err);
	/* Refuses a "share" or an "outbound" that it cannot give. It may add to @warnings. */
	bool (*check_host_options)(const struct cod_spec *spec, struct cod_strings *warnings, struct cod_error *err);
	/*
	 * Makes whatever the cluster lacks so that its head runs and its groups can grow. It boots @image_file, which
	 * is NULL for an image that the provider has already. What exists is kept, so this serves a launch, a restart
	 * and a retry alike. It also brings what can change in place into line with the spec: who may reach SSH, the
	 * home's size and the head's rights. So the definition must be current, and have the token.
	 */
	bool (*start)(struct cod_cluster *cluster, const struct cod_image_file *image_file, struct cod_error *err);
	/*
	 * Makes the spec's image ready to boot, and gives the id for the definition, which it leaves as it is.
	 * @image_file is as for start().
	 */
	bool (*stage_image)(struct cod_cluster *cluster, const struct cod_image_file *image_file, char **ret_id,
	                    struct cod_error *err);
	/*
	 * The part of start() that only needs a copy of the definition, which may be out of date and has no token. It
	 * switches the head on, or if there is none, makes one on the same storage and at the same address, from
	 * cod_definition_head_image_id(). It changes nothing else that exists, and touches no group.
	 */
	bool (*start_head)(struct cod_cluster *cluster, struct cod_error *err);
	/*
	 * Shuts the head down in good order, removes it with its root disk, and waits until another could have its
	 * storage and its address. The nodes run on. With no head, it has nothing to do.
	 */
	bool (*remove_head)(struct cod_cluster *cluster, struct cod_error *err);
	/* Shuts every machine down, and keeps the head's disk and /home. */
	bool (*stop)(struct cod_cluster *cluster, struct cod_error *err);
	/* Succeeds when nothing is left but a home that the cluster keeps, so it can be run again. */
	bool (*destroy)(struct cod_cluster *cluster, struct cod_error *err);
	/* Has the machines that the groups start from now on follow the record as it now is. */
	bool (*update_templates)(struct cod_cluster *cluster, struct cod_error *err);
	/* The end of what a machine has written to its console. */
	bool (*console)(struct cod_cluster *cluster, const char *instance, char **ret_text, struct cod_error *err);

	/* The rest may be NULL. Call them through the functions below, which have the defaults. */

	bool (*remove_group)(struct cod_cluster *cluster, const struct cod_group *group, struct cod_error *err);
	bool (*can_replace_head)(const struct cod_cluster *cluster);
	/* Where ssh-from counts: lets SSH in from the spec's range, and changes nothing else. It needs no head. */
	bool (*admit_ssh)(struct cod_cluster *cluster, struct cod_error *err);
	char *(*last_word)(struct cod_cluster *cluster);
	bool (*keeps_image)(const struct cod_cluster *cluster);
	bool (*release_images)(struct cod_cluster *cluster, struct cod_error *err);
	bool (*recognises)(struct cod_cluster *cluster);
	bool (*prune_images)(const struct cod_images *images, struct cod_error *err);
	void (*enter)(const struct cod_cluster *cluster, const char *instance, const char *user,
	              struct cod_strings *argv);
	void (*dial)(const struct cod_cluster *cluster, const char *address, struct cod_strings *argv);
	const char *image_id_pattern;               /* tells its own image ids from the names of cod's images */
	const struct cod_stock_image *stock_images; /* ends with a row that has no name */
	const struct cod_cloud_driver *driver;      /* only providers/cloud/ reads it */
};

/* Ends with NULL. */
extern const struct cod_provider *const cod_providers[];

bool cod_provider_find(const char *name, const struct cod_provider **ret, struct cod_error *err);
/* For a command that needs a catalog. @name may be NULL. */
bool cod_provider_find_cloud(const char *name, const struct cod_provider **ret, struct cod_error *err);

/* The providers' option tables, as cluster/access.h takes them. */
const struct cod_option *const *cod_provider_options(void);
/* For a verb's more_flags: all settings of a spec, or only those that say where and as whom. */
const struct cod_flag *cod_spec_flag(size_t index);
const struct cod_flag *cod_access_flag(size_t index);
/* For a verb that may have to reach a cloud. */
#define COD_TAKES_ACCESS_FLAGS                                                                                         \
	.more_flags = cod_access_flag,                                                                                 \
	.more_flags_note =                                                                                             \
		"It also takes --region, --profile, --endpoint and a cloud's credentials; see 'cod-launch --help'"

/* Removes what the cluster has for @group, which has no machine left. It may be repeated. */
bool cod_provider_remove_group(const struct cod_provider *provider, struct cod_cluster *cluster,
                               const struct cod_group *group, struct cod_error *err);
/* False while the cluster runs as an earlier release started it, if it must then be stopped and started first. */
bool cod_provider_can_replace_head(const struct cod_provider *provider, const struct cod_cluster *cluster);
/* Adds to the time-out in @err the newest thing that the provider has said against the cluster's machines. */
void cod_provider_quote(const struct cod_provider *provider, struct cod_cluster *cluster, struct cod_error *err);
/* Lets go of the images that the cluster no longer needs. Call it when a start, an update or an upgrade has ended. */
bool cod_provider_release_images(const struct cod_provider *provider, struct cod_cluster *cluster,
                                 struct cod_error *err);
/* Whether start() can do without an image, as the provider still has the one that the cluster was launched from. */
bool cod_provider_keeps_image(const struct cod_provider *provider, const struct cod_cluster *cluster);
/* Whether the folder of @cluster, whose record is damaged, holds machines of this provider. It may set the id. */
bool cod_provider_recognises(const struct cod_provider *provider, struct cod_cluster *cluster);
/* Drops what was kept for images that are not among @images. */
bool cod_provider_prune_images(const struct cod_provider *provider, const struct cod_images *images,
                               struct cod_error *err);
/* Whether the cluster has a home of its own to keep. It has none if it mounts /home from elsewhere. */
bool cod_provider_can_keep_home(const struct cod_provider *provider, struct cod_cluster *cluster, bool *ret,
                                struct cod_error *err);
/* Adds the start of a command line that runs the rest on a machine as @user. False if only SSH gets there. */
bool cod_provider_enter(const struct cod_provider *provider, const struct cod_cluster *cluster, const char *instance,
                        const char *user, struct cod_strings *argv);
/* Whether this host has no route to the machines, so that ssh needs cod_provider_dial(). */
bool cod_provider_needs_dial(const struct cod_provider *provider);
/* Adds a command line that passes ssh a connection to @address. False if none is needed. */
bool cod_provider_dial(const struct cod_provider *provider, const struct cod_cluster *cluster, const char *address,
                       struct cod_strings *argv);
/* Whether @image, which may be NULL, is the provider's own id for an image, and not the name of one of cod's. */
bool cod_provider_is_image_id(const struct cod_provider *provider, const char *image);
/* Never NULL. Its name is NULL where the provider has no image of @distribution, which may be NULL. */
const struct cod_stock_image *cod_provider_stock_image(const struct cod_provider *provider, const char *distribution);
/* How many bytes of user-data it takes for that @distribution, or for cod's own image if that is NULL. */
size_t cod_provider_user_data_max(const struct cod_provider *provider, const char *distribution);
/* The discovery method that the machines of @spec are to use; never COD_DISCOVERY_AUTO. */
enum cod_discovery_method cod_provider_discovery(const struct cod_provider *provider, const struct cod_spec *spec);
