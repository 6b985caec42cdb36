#include "cluster/sections.h"

/* Every list of the spec has this layout. */
struct any_list {
	char *items;
	size_t count;
};

#define KIND(type, member, its_word, its_heading, its_options)                                                         \
	.word = (its_word), .heading = (its_heading), .options = (its_options), .schema = &type##_schema,              \
	.offset = offsetof(struct cod_spec, member), .origins_offset = offsetof(struct type, origins)

const struct cod_section_kind cod_section_kinds[COD_SECTION_KINDS] = {
	[COD_SECTION_GROUP] = { KIND(cod_group, groups, "group", "[group NAME]", cod_options), .scope = COD_OF_GROUP,
	                        .slurm_offset = offsetof(struct cod_group, policy.slurm), .plural = "groups",
	                        .name_key = "name", .max = COD_GROUPS_MAX, .check_name = cod_new_group_name_check },
	[COD_SECTION_PARTITION] = { KIND(cod_further_partition, partitions, "partition", "[partition NAME]",
	                                 cod_further_partition_options),
	                            .slurm_offset = offsetof(struct cod_further_partition, policy.slurm),
	                            .plural = "partitions", .name_key = "name", .max = COD_PARTITIONS_MAX,
	                            .check_name = cod_further_partition_check_name },
	[COD_SECTION_ACCOUNT] = { KIND(cod_slurm_account, accounts, "account", "[account NAME]",
	                               cod_slurm_account_options),
	                          .plural = "accounts", .name_key = "name", .max = COD_ACCOUNTS_MAX,
	                          .check_name = cod_slurm_account_check_name },
	[COD_SECTION_PROJECT] = { KIND(cod_project, projects, "project", "[project NAME]", cod_project_options),
	                          .plural = "projects", .name_key = "name", .max = COD_PROJECTS_MAX,
	                          .check_name = cod_project_check_name },
	[COD_SECTION_USER] = { KIND(cod_user, users, "user", "[user NAME]", cod_user_options), .plural = "users",
	                       .name_key = "name", .max = COD_USERS_MAX, .check_name = cod_user_check_name },
	[COD_SECTION_MOUNT] = { KIND(cod_mount, mounts, "mount", "[mount PATH]", cod_mount_options), .plural = "mounts",
	                        .name_key = "path", .max = COD_MOUNTS_MAX, .check_name = cod_mount_check_path },
	[COD_SECTION_DIRECTORY] = { KIND(cod_directory, directory, "directory", "[directory]", cod_directory_options) },
	[COD_SECTION_MAIL] = { KIND(cod_mail, mail, "mail", "[mail]", cod_mail_options) },
	[COD_SECTION_ALERTS] = { KIND(cod_alert_targets, alerts, "alerts", "[alerts]", cod_alert_target_options) },
};

static void *member_at(const void *object, size_t offset)
{
	return (char *)object + offset;
}

static struct cod_section describe(const struct cod_section_kind *kind, void *object)
{
	return (struct cod_section){
		.name = kind->name_key ? *(char **)object : NULL,
		.object = object,
		.origins = member_at(object, kind->origins_offset),
		.slurm = kind->slurm_offset ? member_at(object, kind->slurm_offset) : NULL,
	};
}

size_t cod_sections_count(const struct cod_section_kind *kind, const struct cod_spec *spec)
{
	const void *member = member_at(spec, kind->offset);
	if (kind->name_key)
		return ((const struct any_list *)member)->count;
	return *(void *const *)member ? 1 : 0;
}

struct cod_section cod_section_at(const struct cod_section_kind *kind, const struct cod_spec *spec, size_t index)
{
	void *member = member_at(spec, kind->offset);
	if (!kind->name_key)
		return describe(kind, *(void **)member);

	const struct any_list *list = member;
	return describe(kind, list->items + index * kind->schema->size);
}

struct cod_section cod_section_find(const struct cod_section_kind *kind, const struct cod_spec *spec, const char *name)
{
	for (size_t i = 0; i < cod_sections_count(kind, spec); i++) {
		struct cod_section section = cod_section_at(kind, spec, i);
		if (!section.name || cod_equal(section.name, name))
			return section;
	}
	return (struct cod_section){ 0 };
}

static void *add_named(const struct cod_section_kind *kind, struct any_list *list, const char *name)
{
	list->items = cod_list_grow(list->items, list->count, kind->schema->size);
	void *object = list->items + list->count++ * kind->schema->size;
	*(char **)object = cod_copy(name);
	return object;
}

static void *add_only(const struct cod_section_kind *kind, void **pointer)
{
	cod_schema_free(kind->schema, *pointer);
	*pointer = cod_new(1, kind->schema->size);
	return *pointer;
}

bool cod_section_add(const struct cod_section_kind *kind, struct cod_spec *spec, const char *name,
                     struct cod_section *ret, struct cod_error *err)
{
	if (kind->name_key && !kind->check_name(name, err))
		return false;
	if (kind->name_key && cod_sections_count(kind, spec) >= kind->max)
		return cod_fail_usage(err, "a cluster can have up to %zu %s", kind->max, kind->plural);

	void *member = member_at(spec, kind->offset);
	void *object = kind->name_key ? add_named(kind, member, name) : add_only(kind, (void **)member);
	cod_options_set_defaults(kind->options, kind->scope, object);
	*ret = describe(kind, object);
	return true;
}

void cod_sections_copy(const struct cod_section_kind *kind, struct cod_spec *to, const struct cod_spec *from)
{
	cod_spec_copy_at(to, from, kind->offset, kind->name_key ? sizeof(struct any_list) : sizeof(void *));
}

char *cod_section_title(const struct cod_section_kind *kind, const struct cod_section *section)
{
	return section->name ? cod_format("%s %s", kind->word, section->name) : cod_copy(kind->word);
}
