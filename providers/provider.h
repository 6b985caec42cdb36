/*
 * A provider starts and removes machines. It knows nothing of Slurm, and no other code knows one provider from another.
 *
 * A machine is a JSON object with "instance", "address", "running", "group" (none for the head) and, where its death
 * is the machine's power cut, the host's "pid". On a cloud the head also has "public_address".
 */
#pragma once

#include "cluster/cluster.h"

/* All that it takes to resize a cluster. */
struct cod_group_operations {
	/* Every machine, the head too, and those that have lost power but have not been removed. */
	bool (*list)(const struct cod_cluster *cluster, json_t **ret_machines, struct cod_error *err);
	/* Starts machines until @group has @size that are running. It never removes one. */
	bool (*grow)(const struct cod_cluster *cluster, const char *group, int64_t size, struct cod_error *err);
	/* Shuts down and removes the machines named in the array @instances. */
	bool (*remove)(const struct cod_cluster *cluster, const json_t *instances, struct cod_error *err);
	/* From the head: removes every node, and stops the head itself. It may not return. */
	bool (*halt)(const struct cod_cluster *cluster, struct cod_error *err);
};

enum cod_verdict {
	COD_FINE,
	COD_WARNING,
	COD_PROBLEM,
};

/* Something that a provider needs of this host. */
struct cod_check {
	const char *name;
	/* Says in @detail what it found, and for anything but COD_FINE the remedy. */
	enum cod_verdict (*run)(int64_t nodes, struct cod_error *detail);
	bool before_launch; /* it is quick, and what it finds would otherwise show late or obscurely */
};

/* The verdict of a check that passes with @finding, or has failed with its reason in @detail. */
static inline enum cod_verdict cod_check_conclude(bool fine, const char *finding, struct cod_error *detail)
{
	if (fine)
		cod_error_set(detail, COD_ERROR_NONE, "%s", finding);
	return fine ? COD_FINE : COD_PROBLEM;
}

enum cod_image_format {
	COD_FORMAT_TAR, /* a root filesystem with no kernel; the rest are disks */
	COD_FORMAT_RAW,
	COD_FORMAT_QCOW2,
	COD_FORMAT_VHD,
	COD_FORMAT_RAW_TAR_GZ,
};

/* Names are those of files and folders under images/. */
struct cod_image_kind {
	enum cod_image_format format;
	const char *const *package_lists;
	const char *const *layers;
};

/* A distribution's own image on a cloud. */
struct cod_stock_image {
	const char *distribution;
	const char *owner, *name; /* what the cloud finds it by; with no name, it has none */
	const char *script_key;   /* where it has no cloud-init: the metadata key of a script that it runs instead */
	size_t script_max;        /* and the bytes that this may have */
};

enum cod_planning {
	COD_PLANNING_LAUNCH,
	COD_PLANNING_QUESTION, /* a launch about which the user will be asked, so prices are wanted */
	COD_PLANNING_UPDATE,   /* the cluster is there, with its name and its home */
	COD_PLANNING_DRY_RUN,  /* it needs no credentials, and gives up quickly on a cloud that does not answer */
};

struct cod_provider;

/*
 * The /home and /apps of deleted clusters. Each has an "id", the "name" and the id ("owner") of that cluster, and may
 * have "size_gb" and "zone". @spec, which may be NULL, says where. A launch takes over the one that "home-from" names.
 */
struct cod_home_operations {
	bool (*list)(const struct cod_provider *provider, const json_t *spec, json_t *kept, struct cod_error *err);
	bool (*remove)(const struct cod_provider *provider, const json_t *spec, const json_t *home,
	               struct cod_error *err);
	/* Whether its home is apart from its head's disk. NULL where all are. */
	bool (*can_keep)(const struct cod_cluster *cluster, bool *ret, struct cod_error *err);
};

/* The one of @kept that has @wanted as its name or its owner. */
bool cod_home_choose(const json_t *kept, const char *wanted, json_t **ret_home, struct cod_error *err);

/* What a cloud can be asked apart from any one cluster. @spec, which may be NULL, says where. */
struct cod_service_operations {
	/* Checks @spec, settles its location, and adds to @plan: machines, resources, warnings, checked,
	 * dollars_per_hour. */
	bool (*plan_launch)(const struct cod_provider *provider, json_t *spec, enum cod_planning purpose, json_t *plan,
	                    struct cod_error *err);
	/* The "id" and "name" of each cluster there, from the cloud's tags alone. */
	bool (*find_clusters)(const struct cod_provider *provider, const json_t *spec, json_t **ret,
	                      struct cod_error *err);
	bool (*list_types)(const struct cod_provider *provider, const json_t *spec, json_t *types,
	                   struct cod_error *err);
	bool (*is_image_id)(const struct cod_provider *provider, const char *image);
	bool (*publish)(const struct cod_provider *provider, const json_t *spec, const char *name,
	                const json_t *image_file, char **ret_id, struct cod_error *err);
	bool (*list_images)(const struct cod_provider *provider, const json_t *spec, json_t *images,
	                    struct cod_error *err);
	bool (*delete_image)(const struct cod_provider *provider, const json_t *spec, const json_t *image,
	                     struct cod_error *err);
};

struct cod_provider {
	const char *name;
	const char *discovery; /* what "auto" means here */
	int64_t boot_timeout_ms, boot_timeout_per_node_ms;
	struct cod_image_kind image;
	size_t user_data_max; /* bytes, before any base64; 0 where machines take none */
	const struct cod_check *const *checks;
	const struct cod_group_operations *groups;
	const struct cod_home_operations *homes;

	/*
	 * Makes whatever the cluster lacks so that its head runs and its groups can grow. It boots @image_file, an
	 * entry of a manifest's "files". What exists is kept, so this serves a launch, a restart and a retry alike.
	 */
	bool (*start)(struct cod_cluster *cluster, const json_t *image_file, struct cod_error *err);
	/* Shuts every machine down, and keeps the head's disk and /home. */
	bool (*stop)(struct cod_cluster *cluster, struct cod_error *err);
	/* Succeeds when nothing is left but a home that the cluster keeps, so an interrupted teardown can be run again.
	 */
	bool (*destroy)(struct cod_cluster *cluster, struct cod_error *err);
	/* Has the machines that the groups start from now on follow the record as it now is. */
	bool (*update_templates)(struct cod_cluster *cluster, struct cod_error *err);
	/* Removes what the cluster has for @group, which has no machine left. It may be repeated. NULL if there is
	 * nothing. */
	bool (*remove_group)(struct cod_cluster *cluster, const json_t *group, struct cod_error *err);
	/* The end of what a machine has written to its console. */
	bool (*console)(const struct cod_cluster *cluster, const char *instance, char **ret_text,
	                struct cod_error *err);

	/* The rest may be NULL. */

	/* A cloud has both of these; see providers/cloud/. */
	const struct cod_service_operations *service;
	const struct cod_cloud_driver *driver;
	/* Any other provider has this instead, as its machines are all alike. */
	int (*node_cpus)(void);
	/* Whether this host can give @spec its "share" and "outbound". Without this, they are not to be had. */
	bool (*check_host_options)(const json_t *spec, struct cod_error *err);
	/* Whether start() can do without an image, as it still has the one that the cluster was launched from. */
	bool (*keeps_image)(const struct cod_cluster *cluster);
	/* Whether the folder of @cluster, whose record is damaged, holds machines of this provider. It may set the id.
	 */
	bool (*recognises)(struct cod_cluster *cluster);
	/* Drops what was kept for images that are not among @manifests. */
	bool (*prune_images)(const json_t *manifests, struct cod_error *err);
	/* Adds the start of a command line which runs the rest on a machine as @user, more quickly than SSH would. */
	void (*enter)(const struct cod_cluster *cluster, const char *instance, const char *user,
	              struct cod_strings *argv);
	/* Adds a command line which passes ssh a connection to an address that this host has no route to. */
	void (*dial)(const struct cod_cluster *cluster, const char *address, struct cod_strings *argv);
};

/* Ends with NULL. */
extern const struct cod_provider *const cod_providers[];

bool cod_provider_find(const char *name, const struct cod_provider **ret, struct cod_error *err);
/* The provider of @spec, for its group operations alone. */
bool cod_provider_of_groups(const json_t *spec, const struct cod_provider **ret, struct cod_error *err);
/* For a command that only a cloud can serve. @name may be NULL. */
bool cod_provider_find_cloud(const char *name, const struct cod_provider **ret, struct cod_error *err);
/* How often the provider may be asked about one thing. COD_POLL_MS overrides a cloud's own pace. */
int64_t cod_provider_poll_ms(const struct cod_provider *provider);
/* How long a machine of an autoscaled group in @spec may be of no use before it is removed. */
int64_t cod_provider_boot_timeout_ms(const json_t *spec);
/* Never NULL; its name is, where the provider has no image of @distribution, which may be NULL. */
const struct cod_stock_image *cod_provider_stock_image(const struct cod_provider *provider, const char *distribution);
/* How many bytes of user-data it takes for that @distribution, or for cod's own image if that is NULL. */
size_t cod_provider_user_data_max(const struct cod_provider *provider, const char *distribution);
/* The head among a provider's @machines, or NULL. */
json_t *cod_machines_head(const json_t *machines);
/* The discovery method that the cluster's machines are to use. */
const char *cod_provider_discovery(const struct cod_provider *provider, const struct cod_cluster *cluster);
