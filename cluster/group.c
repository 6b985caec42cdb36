#include "cluster/group.h"

#define GPU_GRES_PATTERN "gpu(:[^:]+)?:([1-9]|[1-5][0-9]|6[0-4])"

static const struct cod_field derived_fields[] = {
	COD_POINTER(struct cod_group_derived, shape, "shape", &cod_shape_schema),
	COD_FIELD(struct cod_group_derived, dollars_per_hour, "dollars_per_hour"),
	{ 0 },
};

static const struct cod_schema derived_schema = { .size = sizeof(struct cod_group_derived), .fields = derived_fields };

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_group, name, "name", .always = true),
	COD_FIELD(struct cod_group, policy.slurm, "slurm"),
	COD_INLINE(struct cod_group, derived, &derived_schema),
	COD_LIST(struct cod_group, origins, NULL, &cod_origin_schema),
	{ 0 },
};

static const struct cod_field *next_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_options, COD_OF_GROUP, previous);
}

static bool complete(void *object, struct cod_error *err)
{
	const struct cod_group *group = object;
	return cod_name_check("a group", group->name, err);
}

const struct cod_schema cod_group_schema = {
	.size = sizeof(struct cod_group),
	.fields = fields,
	.next_field = next_option,
	.complete = complete,
};

void cod_group_init(struct cod_group *ret, const char *name)
{
	*ret = (struct cod_group){ .name = cod_copy(name) };
	cod_options_set_defaults(cod_options, COD_OF_GROUP, ret);
}

void cod_group_set_default_nodes(struct cod_group *group)
{
	cod_auto(cod_group, defaults);
	cod_group_init(&defaults, group->name ?: "");
	group->nodes = cod_group_is_fixed(group) ? defaults.nodes : 0;
}

struct cod_group *cod_groups_find(const struct cod_groups *groups, const char *name)
{
	cod_each (group, *groups)
		if (cod_equal(group->name, name))
			return group;
	return NULL;
}

bool cod_group_autoscales(const struct cod_group *group)
{
	return group && (group->max_nodes > 0 || group->max_cores > 0);
}

bool cod_group_is_fixed(const struct cod_group *group)
{
	return group && !cod_group_autoscales(group) && !group->is_external;
}

bool cod_group_limit_cores(struct cod_group *group, int64_t cpus, struct cod_error *err)
{
	if (group->max_cores == 0)
		return true;
	if (group->max_cores < cpus)
		return cod_fail_usage(err,
		                      "group %s: max-cores is %lld, but a single machine has %lld; raise max-cores",
		                      group->name, (long long)group->max_cores, (long long)cpus);

	group->max_nodes = cod_min(group->max_cores / cpus, group->max_nodes ?: COD_AUTOSCALED_MAX);
	return true;
}

static void refuse_size(const struct cod_group *group, const char *key, struct cod_error *err)
{
	cod_error_set(err, COD_ERROR_USAGE,
	              "group %s: %s is above the maximum of %lld node%s; lower it, or raise the maximum", group->name,
	              key, (long long)group->max_nodes, cod_plural(group->max_nodes));
}

bool cod_group_check_sizes(const struct cod_group *group, struct cod_error *err)
{
	bool autoscales = cod_group_autoscales(group);
	if (group->is_external && (autoscales || group->nodes > 0)) {
		cod_fail_usage(err, "group %s: external means that cod starts none of its machines; leave out %s",
		               group->name, autoscales ? "its maximum" : "nodes");
		return cod_fail_at(err, group, is_external);
	}
	if (group->min_nodes > 0 && !autoscales) {
		cod_fail_usage(err, "group %s: min-nodes needs max-nodes; for a fixed size, use nodes", group->name);
		return cod_fail_at(err, group, min_nodes);
	}

	if (group->max_nodes > 0 && group->min_nodes > group->max_nodes) {
		refuse_size(group, "min-nodes", err);
		return cod_fail_at(err, group, min_nodes);
	}
	if (group->max_nodes > 0 && group->nodes > group->max_nodes) {
		refuse_size(group, "nodes", err);
		return cod_fail_at(err, group, nodes);
	}
	return true;
}

/* A group's name is the feature that puts a node into its partition. */
static bool check_features(const struct cod_groups *groups, const struct cod_group *group, struct cod_error *err)
{
	cod_each (feature, group->features) {
		if (cod_groups_find(groups, *feature)) {
			cod_fail_usage(err, "group %s: the feature %s is a group's name; choose another", group->name,
			               *feature);
			return cod_fail_at_heading(err, group);
		}
	}
	return true;
}

static bool check_gres(const struct cod_group *group, struct cod_error *err)
{
	int kinds_of_gpu = 0;
	cod_each (gres, group->gres) {
		if (!cod_after(*gres, "gpu:"))
			continue;
		kinds_of_gpu++;
		if (kinds_of_gpu > 1 || !cod_matches(*gres, GPU_GRES_PATTERN) || strstr(*gres, "no_consume")) {
			cod_fail_usage(err,
			               "group %s: gres: name GPUs once, as gpu:COUNT or gpu:TYPE:COUNT, with up to 64",
			               group->name);
			return cod_fail_at(err, group, gres);
		}
	}
	return true;
}

bool cod_groups_check(const struct cod_groups *groups, struct cod_error *err)
{
	const struct cod_group *first_default = NULL;
	cod_each (group, *groups) {
		if (!cod_name_check("a group", group->name, err))
			return false;
		if (cod_groups_find(groups, group->name) != group)
			return cod_fail_usage(err, "two groups are named %s; keep one", group->name);
		if (!check_features(groups, group, err))
			return false;
		if (!check_gres(group, err))
			return false;

		if (group->is_default && first_default)
			return cod_fail_usage(err, "groups %s and %s are both the default; choose one",
			                      first_default->name, group->name);
		if (group->is_default)
			first_default = group;
	}
	return true;
}

bool cod_new_group_name_check(const char *name, struct cod_error *err)
{
	/* In slurm.conf, PartitionName=DEFAULT sets the defaults of the others, and makes no partition. */
	if (cod_equal(name, "default"))
		return cod_fail_usage(err, "Slurm does not allow a partition named default; give the group another "
		                           "name, and make it the default group with 'default = yes'");
	return cod_name_check("a group", name, err);
}

/* "gpu:COUNT" or "gpu:TYPE:COUNT"; NULL if there is none, or if @group is NULL. */
static const char *promised_gpus(const struct cod_group *group)
{
	if (!group)
		return NULL;
	cod_each (gres, group->gres)
		if (cod_after(*gres, "gpu:"))
			return *gres;
	return NULL;
}

int cod_group_gpus(const struct cod_group *group)
{
	const char *promise = promised_gpus(group);
	return promise ? (int)strtol(strrchr(promise, ':') + 1, NULL, 10) : 0;
}

char *cod_group_gpu_type(const struct cod_group *group)
{
	const char *type = cod_after(promised_gpus(group) ?: "gpu:", "gpu:");
	const char *end = strchr(type, ':');
	return end ? cod_format("%.*s", (int)(end - type), type) : NULL;
}

char *cod_group_gres(const struct cod_group *group, int gpus)
{
	cod_autofree char *type = cod_group_gpu_type(group);
	char *text = cod_copy("");
	if (gpus > 0 && type)
		cod_append(&text, "gpu:%s:%d", type, gpus);
	else if (gpus > 0)
		cod_append(&text, "gpu:%d", gpus);
	if (!group)
		return text;

	cod_each (gres, group->gres)
		if (!cod_after(*gres, "gpu:"))
			cod_append_item(&text, ",", *gres);
	return text;
}

char *cod_group_features(const struct cod_group *group)
{
	if (!group)
		return cod_copy("");
	char *text = cod_copy(group->name);
	cod_each (feature, group->features)
		cod_append_item(&text, ",", *feature);
	return text;
}

double cod_group_dollars_per_hour(const struct cod_group *group)
{
	if (!group->price)
		return group->derived.dollars_per_hour;
	return strtod(cod_after(group->price, "$") ?: group->price, NULL);
}

bool cod_group_has_price(const struct cod_group *group)
{
	return group->price || group->derived.dollars_per_hour > 0;
}
