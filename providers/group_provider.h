/*
 * The part of a provider that resizes a cluster. It is all that cod-head may use, and it has a table of its own, so
 * that cod-head links no code that creates networks, publishes images or destroys clusters.
 */
#pragma once

#include "providers/backups.h"

/* The operations keep a login in the cluster's session, so each thread needs a cluster of its own. */
struct cod_group_provider {
	const char *name;
	int64_t boot_timeout_ms;

	/*
	 * Fills the empty *@ret with every machine: the head too, and those that have lost power but have not been
	 * removed. After a failure it is still empty.
	 */
	bool (*list)(struct cod_cluster *cluster, struct cod_machines *ret, struct cod_error *err);
	/* Starts machines until @group has @size that are running. It never removes one. */
	bool (*grow)(struct cod_cluster *cluster, const char *group, int64_t size, struct cod_error *err);
	/* Shuts down and removes the machines with these ids. */
	bool (*remove)(struct cod_cluster *cluster, const struct cod_strings *instances, struct cod_error *err);
	/* The head calls this to remove every node and stop itself. It may not return. */
	bool (*halt)(struct cod_cluster *cluster, struct cod_error *err);
	const struct cod_backup_operations *backups;

	const struct cod_group_driver *driver; /* a cloud's; only providers/cloud/ reads it */
};

bool cod_group_provider_find(const char *name, const struct cod_group_provider **ret, struct cod_error *err);
/* How often the provider may be asked about one thing; 0 if at any time. COD_POLL_MS overrides a cloud's own pace. */
int64_t cod_provider_poll_ms(const struct cod_group_provider *provider);
/* How long a machine of an autoscaled group in @spec may be of no use before it is removed. */
int64_t cod_provider_boot_timeout_ms(const struct cod_spec *spec);
/* Whether the provider of @spec is a cloud, and so charges for the head. */
bool cod_provider_is_cloud(const struct cod_spec *spec);
