#include "cluster/spec.h"

#include "cluster/partition_checks.h"
#include "cluster/protocol.h"
#include "cluster/reach.h"
#include "cluster/slurm_settings.h"

#define STOCK_INSTALL_S 900 /* the head's, and then a node's */

static const struct cod_field derived_fields[] = {
	COD_FIELD(struct cod_spec_derived, home_id, "home-id"),
	COD_FIELD(struct cod_spec_derived, home_owner, "home-owner"),
	COD_FIELD(struct cod_spec_derived, head_dollars_per_hour, "dollars_per_hour"),
	COD_FIELD(struct cod_spec_derived, default_head_type, "default-head-type"),
	COD_FIELD(struct cod_spec_derived, default_node_type, "default-node-type"),
	COD_FIELD(struct cod_spec_derived, head_is_existing, "existing"),
	COD_FIELD(struct cod_spec_derived, exports_home, "export-home"),
	COD_FIELD(struct cod_spec_derived, file_has_admin_keys, "file-has-admin-keys"),
	COD_FIELD(struct cod_spec_derived, launcher_key_is_ended, "launcher-key-ended"),
	COD_FIELD(struct cod_spec_derived, has_had_projects, "has-had-projects"),
	COD_FIELD(struct cod_spec_derived, former_users, "former-users"),
	COD_KEYED_LIST(struct cod_spec_derived, file_users, "file-users", &cod_user_schema),
	{ 0 },
};

static const struct cod_schema derived_schema = { .size = sizeof(struct cod_spec_derived), .fields = derived_fields };

/* These follow the rows of the option table. */
static const struct cod_field fields[] = {
	COD_INLINE(struct cod_spec, location, &cod_location_schema),
	COD_LIST(struct cod_spec, groups, "groups", &cod_group_schema, .always = true),
	COD_LIST(struct cod_spec, partitions, "partitions", &cod_further_partition_schema),
	COD_LIST(struct cod_spec, accounts, "accounts", &cod_slurm_account_schema),
	COD_LIST(struct cod_spec, projects, "projects", &cod_project_schema),
	COD_LIST(struct cod_spec, users, "users", &cod_user_schema),
	COD_LIST(struct cod_spec, mounts, "mounts", &cod_mount_schema),
	COD_POINTER(struct cod_spec, directory, "directory", &cod_directory_schema),
	COD_POINTER(struct cod_spec, mail, "mail", &cod_mail_schema),
	COD_POINTER(struct cod_spec, alerts, "alerts", &cod_alert_targets_schema),
	COD_FIELD(struct cod_spec, slurm, "slurm"),
	COD_INLINE(struct cod_spec, derived, &derived_schema),
	COD_LIST(struct cod_spec, origins, NULL, &cod_origin_schema),
	COD_LIST(struct cod_spec, slurm_origins, NULL, &cod_origin_schema),
	{ 0 },
};

static const struct cod_field *next_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_options, COD_OF_CLUSTER, previous);
}

static bool complete(void *object, struct cod_error *err)
{
	return cod_spec_check(object, err);
}

const struct cod_schema cod_spec_schema = {
	.size = sizeof(struct cod_spec),
	.fields = fields,
	.what = "the spec",
	.next_field = next_option,
	.complete = complete,
};

struct cod_spec *cod_spec_new(void)
{
	struct cod_spec *spec = cod_new(1, sizeof(*spec));
	cod_options_set_defaults(cod_options, COD_OF_CLUSTER, spec);
	return spec;
}

struct cod_spec *cod_spec_copy(const struct cod_spec *spec)
{
	return cod_schema_clone(&cod_spec_schema, spec);
}

void cod_spec_free(struct cod_spec *spec)
{
	cod_schema_free(&cod_spec_schema, spec);
}

bool cod_spec_equal(const struct cod_spec *a, const struct cod_spec *b)
{
	return cod_schema_equal(&cod_spec_schema, a, b);
}

bool cod_spec_check(const struct cod_spec *spec, struct cod_error *err)
{
	if (spec->groups.count == 0)
		return cod_fail_usage(err, "the cluster has no node group");
	if (spec->home_from && spec->from_backup)
		return cod_fail_usage(err, "home-from and from-backup cannot be used together; leave one of them out");
	if (!cod_reach_check_choice(spec->ssh_jump, spec->ssh_proxy_command, err))
		return false;
	if (!cod_groups_check(&spec->groups, err))
		return false;
	if (!cod_users_check(&spec->users, &spec->derived.former_users, spec->accounting, err))
		return false;
	if (!cod_mounts_check(&spec->mounts, err))
		return false;
	if (!cod_partitions_check(spec, err))
		return false;
	if (!cod_slurm_accounts_check(spec, err))
		return false;
	if (!cod_projects_check(spec, err))
		return false;
	if (!cod_directory_check(spec, err))
		return false;
	if (!cod_mail_check(spec, err))
		return false;
	return cod_slurm_settings_check(spec, err);
}

static void clear_launchers_options(enum cod_option_scope scope, void *section)
{
	cod_each_option (option, cod_options)
		if (option->scope == scope && option->launcher_only)
			cod_field_clear(&option->field, section);
}

struct cod_spec *cod_spec_for_head(const struct cod_spec *spec)
{
	struct cod_spec *lean = cod_spec_copy(spec);
	clear_launchers_options(COD_OF_CLUSTER, lean);
	clear_launchers_options(COD_OF_LOCATION, &lean->location);
	cod_each (group, lean->groups) {
		clear_launchers_options(COD_OF_GROUP, group);
		group->nodes = COD_NODES_UNSET;
	}

	if (!cod_spec_empowers_head(spec))
		cod_location_clear(&lean->location);
	cod_users_clear(&lean->derived.file_users);
	lean->derived.file_has_admin_keys = false;
	return lean;
}

static bool copy_member(const struct cod_schema *schema, void *to, const void *from, size_t offset, size_t size)
{
	cod_each_field (field, schema) {
		if (field->offset == offset && field->size == size) {
			cod_field_copy(field, from, to);
			return true;
		}

		bool is_inside = offset >= field->offset && offset < field->offset + field->size;
		if (field->type == COD_FIELD_INLINE && is_inside)
			return copy_member(field->schema, cod_field_member(field, to), cod_field_member(field, from),
			                   offset - field->offset, size);
	}
	return false;
}

void cod_spec_copy_at(struct cod_spec *to, const struct cod_spec *from, size_t offset, size_t size)
{
	if (!copy_member(&cod_spec_schema, to, from, offset, size))
		abort(); /* every member has a row */
}

struct cod_spec *cod_spec_with_head_setup(const struct cod_spec *spec, const struct cod_spec *other)
{
	struct cod_spec *result = cod_spec_copy(spec);
	cod_spec_copy_member(result, other, mounts);
	cod_spec_copy_member(result, other, head_hook);
	cod_spec_copy_member(result, other, hook_timeout_s);
	cod_spec_copy_member(result, other, slurm);
	cod_spec_copy_member(result, other, slurm_origins);
	cod_spec_copy_member(result, other, slurm_files);
	/* Adding or removing a directory takes more than a boot. */
	if (spec->directory && other->directory) {
		cod_spec_copy_member(result, other, directory);
		cod_spec_copy_member(result, other, accounts);
	}
	return result;
}

struct cod_group *cod_spec_group(const struct cod_spec *spec, const char *name)
{
	if (name)
		return cod_groups_find(&spec->groups, name);

	cod_each (group, spec->groups)
		if (group->is_default)
			return group;
	return spec->groups.count > 0 ? spec->groups.items : NULL;
}

bool cod_spec_need_group(const struct cod_spec *spec, const char *name, struct cod_group **ret, struct cod_error *err)
{
	*ret = cod_spec_group(spec, name);
	if (*ret)
		return true;

	cod_autofree char *known = cod_copy("");
	cod_each (group, spec->groups)
		cod_append_item(&known, ", ", group->name);
	return cod_fail_usage(err, "cluster %s has no group '%.80s'; its groups are: %s", spec->name, name ?: "",
	                      known);
}

int64_t cod_spec_total_nodes(const struct cod_spec *spec)
{
	int64_t total = 0;
	cod_each (group, spec->groups)
		total += group->nodes;
	return total;
}

void cod_spec_remove_user(struct cod_spec *spec, const char *name)
{
	struct cod_user *user = cod_users_find(&spec->users, name);
	if (!user)
		return;
	if (user->uid)
		cod_named_numbers_set(&spec->derived.former_users, user->name, user->uid);

	cod_user_clear(user);
	cod_list_remove(&spec->users, user);
}

bool cod_spec_autoscales(const struct cod_spec *spec)
{
	cod_each (group, spec->groups)
		if (cod_group_autoscales(group))
			return true;
	return false;
}

bool cod_spec_empowers_head(const struct cod_spec *spec)
{
	return cod_spec_autoscales(spec) || spec->stop_after_s > 0 || spec->backup_every_s > 0;
}

int64_t cod_spec_boot_allowance_s(const struct cod_spec *spec)
{
	int64_t allowance_s = spec->stock ? STOCK_INSTALL_S : 0;
	if (spec->head_hook)
		allowance_s += spec->hook_timeout_s;

	/* The nodes run their hooks at the same time as each other. */
	cod_each (group, spec->groups)
		if (group->hook)
			return allowance_s + spec->hook_timeout_s;
	return allowance_s;
}

void cod_spec_image_features(const struct cod_spec *spec, struct cod_strings *ret)
{
	cod_strings_extend(ret, cod_strings_argv(&spec->with));
	if (spec->accounting && !cod_strings_contain(&spec->with, "accounting"))
		cod_strings_add(ret, "accounting");
	if (spec->directory)
		cod_strings_add_once(ret, COD_DIRECTORY_FEATURE);
}

void cod_spec_exported_folders(const struct cod_spec *spec, struct cod_strings *ret)
{
	if (spec->derived.head_is_existing) {
		if (spec->derived.exports_home)
			cod_strings_add(ret, "/home");
		return;
	}

	for (const char *const *path = COD_SHARED_FOLDERS; *path; path++)
		if (!cod_mounts_find(&spec->mounts, *path))
			cod_strings_add(ret, *path);
	if (cod_spec_owns_projects_folder(spec))
		cod_strings_add(ret, COD_PROJECTS_FOLDER);
}
