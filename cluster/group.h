/* A node group: machines that are alike, and their partition. */
#pragma once

#include "cluster/embedded_file.h"
#include "cluster/origins.h"
#include "cluster/partition.h"
#include "cluster/shape.h"

#define COD_DEFAULT_GROUP "compute"
#define COD_GROUPS_MAX 64

/* What cod has found out about a group's machine types. */
struct cod_group_derived {
	struct cod_shape *shape; /* the least that a machine of an autoscaled group on a cloud has; else NULL */
	double dollars_per_hour; /* of one machine; 0 if it is not known */
};

/* What the user asks of a group. A number is 0, and a pointer NULL, if it is not set. cluster/options.c has the help.
 */
struct cod_group {
	char *name;
	int64_t nodes; /* how many to start; the head's copy of the spec has COD_NODES_UNSET */
	bool is_default;
	bool is_external; /* others start and remove its machines, so no provider knows of it */
	struct cod_embedded_file *hook;
	char *time_limit;
	struct cod_strings features, gres;
	int64_t threads_per_core;
	bool scratch;

	struct cod_partition_policy policy;
	char *price; /* as it was typed; see cod_group_dollars_per_hour() */
	struct cod_embedded_file *health_check;
	int64_t health_interval_s, health_timeout_s; /* cluster/health.h has their defaults */
	struct cod_strings skipped_health_checks;
	bool yields_to_owner;
	int64_t owner_quiet_s;

	int64_t min_nodes, max_nodes, max_cores;
	int64_t idle_timeout_s;

	struct cod_strings node_types; /* the first choice, then the alternatives */
	int64_t disk_size_gb;
	bool spot, interconnect;
	char *identity;

	struct cod_group_derived derived;
	struct cod_origins origins;
};

struct cod_groups {
	struct cod_group *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_group)

/* Makes *@ret a group with every default. */
void cod_group_init(struct cod_group *ret, const char *name);
/* Sets the nodes to their default, which is none for a group that is autoscaled or external. */
void cod_group_set_default_nodes(struct cod_group *group);
/* NULL if there is none. */
struct cod_group *cod_groups_find(const struct cod_groups *groups, const char *name);

/* Whether the head resizes it. */
bool cod_group_autoscales(const struct cod_group *group);
/* Whether cod keeps it at the size that the user gave: it is neither autoscaled nor external. */
bool cod_group_is_fixed(const struct cod_group *group);

/* Turns max-cores into max-nodes, for machines of up to @cpus. */
bool cod_group_limit_cores(struct cod_group *group, int64_t cpus, struct cod_error *err);
/* Checks each group's name, features and GRES, and that at most one is the default. */
bool cod_groups_check(const struct cod_groups *groups, struct cod_error *err);
/* Refuses sizes that contradict each other. Those of a running cluster may, as anyone can add a machine by hand. */
bool cod_group_check_sizes(const struct cod_group *group, struct cod_error *err);
/* The rule for a group that is being made. A stored one need only pass cod_name_check(). */
bool cod_new_group_name_check(const char *name, struct cod_error *err);

/* How many GPUs its gres promises. */
int cod_group_gpus(const struct cod_group *group);
/* And their type, or NULL. */
char *cod_group_gpu_type(const struct cod_group *group);
/* Slurm's Gres= for a machine of @group that has @gpus; "" if there is none. */
char *cod_group_gres(const struct cod_group *group, int gpus);
/* Slurm's Feature= for it. */
char *cod_group_features(const struct cod_group *group);
/* What an hour of one of its machines costs: the price that the user gave, or else the cloud's. 0 if it is not known.
 */
double cod_group_dollars_per_hour(const struct cod_group *group);
/* Whether that is known. A price that the user gave may be 0. */
bool cod_group_has_price(const struct cod_group *group);
