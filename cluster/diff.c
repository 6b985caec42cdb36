#include "cluster/diff.h"

#include "cluster/file_users.h"
#include "cluster/image.h"
#include "cluster/key_list.h"
#include "cluster/section_secrets.h"
#include "cluster/sections.h"
#include "common/map.h"

#define SHOWN_MAX 60

/* Whether @option is the one for that @member of a spec, or of a group. */
#define IS_OF_SPEC(option, member)                                                                                     \
	((option)->scope == COD_OF_CLUSTER && (option)->field.offset == offsetof(struct cod_spec, member))
#define IS_OF_GROUP(option, member)                                                                                    \
	((option)->scope == COD_OF_GROUP && (option)->field.offset == offsetof(struct cod_group, member))

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_diff, changes, "changes", .always = true),
	COD_FIELD(struct cod_diff, obstacles, "obstacles", .always = true),
	COD_LIST(struct cod_diff, leaving, "leaving", &cod_group_schema, .always = true),
	COD_FIELD(struct cod_diff, resized, "resized", .always = true),
	COD_FIELD(struct cod_diff, replaced, "replaced", .always = true),
	{ 0 },
};

const struct cod_schema cod_diff_schema = { .size = sizeof(struct cod_diff), .fields = fields };

static void carry_section(enum cod_option_scope scope, const void *current, void *wanted,
                          const struct cod_origins *origins)
{
	cod_each_option (option, cod_options) {
		if (option->scope != scope)
			continue;

		bool stays_unless_named = option->change == COD_FIXED || option->sticky;
		/* A password's hash never equals a new one, as each has a salt. A row with no key is not the cluster's.
		 */
		bool always_stays = option->type == COD_OPTION_PASSWORD || !option->field.key;
		if (always_stays || (stays_unless_named && !cod_origins_find(origins, option)))
			cod_field_copy(&option->field, current, wanted);
	}
}

static bool has_same_types(const struct cod_group *a, const struct cod_group *b)
{
	cod_autofree char *first = cod_strings_join(cod_strings_argv(&a->node_types), ",");
	cod_autofree char *second = cod_strings_join(cod_strings_argv(&b->node_types), ",");
	return a->spot == b->spot && cod_equal(first, second);
}

/* They stand if the cloud's price list does not answer, so that the budget goes on counting. */
static void carry_prices(const struct cod_spec *current, struct cod_spec *wanted)
{
	if (cod_equal(current->head_node_type ?: "", wanted->head_node_type ?: ""))
		wanted->derived.head_dollars_per_hour = current->derived.head_dollars_per_hour;

	cod_each (group, wanted->groups) {
		const struct cod_group *old = cod_spec_group(current, group->name);
		if (old && has_same_types(old, group))
			group->derived.dollars_per_hour = old->derived.dollars_per_hour;
	}
}

bool cod_spec_carry_over(const struct cod_spec *current, struct cod_spec *wanted, struct cod_error *err)
{
	carry_section(COD_OF_CLUSTER, current, wanted, &wanted->origins);
	/* A command's location is checked against the record's when the cluster is opened. */
	cod_spec_copy_member(wanted, current, location);
	cod_spec_copy_member(wanted, current, derived.home_id);
	cod_spec_copy_member(wanted, current, derived.default_head_type);
	cod_spec_copy_member(wanted, current, derived.default_node_type);

	cod_each (group, wanted->groups) {
		const struct cod_group *old = cod_spec_group(current, group->name);
		if (!old)
			continue;
		carry_section(COD_OF_GROUP, old, group, &group->origins);
		if (cod_group_autoscales(group))
			group->nodes = group->min_nodes;
	}

	carry_prices(current, wanted);
	cod_file_users_merge(current, wanted);
	cod_projects_carry_over(current, wanted);
	cod_section_secrets_carry_over(current, wanted);
	if (!cod_section_secrets_check(wanted, err))
		return false;
	return cod_spec_check(wanted, err);
}

/* The spec or one of its sections, as it is and as it is to be. */
struct comparison {
	const char *title; /* such as "group gpu" */
	const void *old, *new;
	const struct cod_origins *origins; /* of the new one */
};

/* @text is NULL for a setting that has no value. */
static char *abridged(const char *text)
{
	if (!text)
		return cod_copy("none");
	return cod_printable(cod_format("%.*s%s", SHOWN_MAX, text, strlen(text) > SHOWN_MAX ? "..." : ""));
}

static void note_values(struct cod_strings *lines, const char *title, const char *key, const char *old, const char *new)
{
	cod_autofree char *before = abridged(old);
	cod_autofree char *after = abridged(new);
	if (cod_equal(before, after))
		cod_strings_addf(lines, "%s: %s is edited", title, key);
	else
		cod_strings_addf(lines, "%s: %s from %s to %s", title, key, before, after);
}

static char *value_text(const struct cod_option *option, const void *section, const struct cod_origins *origins)
{
	if (!cod_option_is_shown(option, section, origins))
		return NULL;
	cod_autostrings struct cod_strings items = { 0 };
	cod_option_format(option, section, &items);
	return cod_strings_join(cod_strings_argv(&items), ", ");
}

static void note_option(struct cod_strings *lines, const struct comparison *pair, const struct cod_option *option)
{
	if (option->file_only) {
		cod_strings_addf(lines, "%s: %s is edited", pair->title, option->flag.name);
		return;
	}

	cod_autofree char *before = value_text(option, pair->old, &(struct cod_origins){ 0 });
	cod_autofree char *after = value_text(option, pair->new, pair->origins);
	note_values(lines, pair->title, option->flag.name, before, after);
}

static void compare_slurm(struct cod_diff *diff, const char *title, const struct cod_pairs *current,
                          const struct cod_pairs *wanted)
{
	cod_each (setting, *current) {
		const char *value = cod_pairs_get(wanted, setting->key);
		if (!cod_equal(setting->value, value))
			note_values(&diff->changes, title, setting->key, setting->value, value);
	}
	cod_each (setting, *wanted)
		if (!cod_pairs_get(current, setting->key))
			note_values(&diff->changes, title, setting->key, NULL, setting->value);
}

static void note_keys(struct cod_diff *diff, const char *title, const char *key, const struct cod_strings *old,
                      const struct cod_strings *new)
{
	cod_autofree char *dropped = cod_keys_fingerprints(old, new);
	cod_autofree char *added = cod_keys_fingerprints(new, old);
	if (dropped)
		cod_strings_addf(&diff->changes, "%s: %s removes %s", title, key, dropped);
	if (added)
		cod_strings_addf(&diff->changes, "%s: %s adds %s", title, key, added);
	if (!dropped && !added)
		cod_strings_addf(&diff->changes, "%s: %s is edited", title, key);
}

static bool differs(const struct comparison *pair, const struct cod_option *option)
{
	return !cod_field_equal(&option->field, pair->old, pair->new);
}

static bool is_ignored(const struct cod_option *option, const struct cod_diff_rules *rules)
{
	return option->cloud_only && !rules->heeds_cloud_options;
}

static bool is_made_from_default(const char *image)
{
	return cod_equal(image, COD_DEFAULT_IMAGE) || cod_after(image, COD_FEATURE_IMAGE_PREFIX);
}

/* Such an image has a database, or has none, and only the head runs that. */
static bool image_follows_accounting(const struct cod_spec *old, const struct cod_spec *new)
{
	cod_autofree char *old_features = cod_strings_join(cod_strings_argv(&old->with), ",");
	cod_autofree char *new_features = cod_strings_join(cod_strings_argv(&new->with), ",");
	if (old->accounting == new->accounting || !cod_equal(old_features, new_features))
		return false;

	return is_made_from_default(old->image) && is_made_from_default(new->image);
}

static bool replaces_all_nodes(const struct cod_option *option, const struct cod_spec *old, const struct cod_spec *new)
{
	if (IS_OF_SPEC(option, image))
		return !image_follows_accounting(old, new);
	/* A stock machine installs its features as it first boots. */
	if (IS_OF_SPEC(option, with))
		return new->stock;
	if (IS_OF_SPEC(option, secure_boot))
		return true;
	return option->change == COD_REPLACES_NODES;
}

/* The nodes have sssd if their image stays. A stock machine installs it as it first boots. */
static void replace_nodes_for_directory(struct cod_diff *diff, const struct cod_spec *old, const struct cod_spec *new)
{
	if (!new->directory || old->directory || cod_strings_contain(&old->with, COD_DIRECTORY_FEATURE))
		return;
	if (!new->stock && cod_equal(old->image, new->image))
		return;

	cod_each (group, old->groups)
		if (!group->is_external)
			cod_strings_add_once(&diff->replaced, group->name);
}

static void compare_cluster(struct cod_diff *diff, const struct cod_spec *old, const struct cod_spec *new,
                            const struct cod_diff_rules *rules)
{
	struct comparison pair = { "cluster", old, new, &new->origins };
	cod_each_option (option, cod_options) {
		if (option->scope != COD_OF_CLUSTER || !differs(&pair, option))
			continue;
		if (is_ignored(option, rules)) {
			note_option(&diff->changes, &pair, option);
			continue;
		}

		if (IS_OF_SPEC(option, admin_ssh_keys)) {
			note_keys(diff, pair.title, option->flag.name, &old->admin_ssh_keys, &new->admin_ssh_keys);
			continue;
		}
		if (IS_OF_SPEC(option, home_size_gb) && new->home_size_gb < rules->least_home_size_gb) {
			cod_strings_addf(
				&diff->obstacles,
				"cluster: home-size from %lld GB to %lld GB, as a volume can grow but not shrink",
				(long long)rules->least_home_size_gb, (long long)new->home_size_gb);
			continue;
		}

		note_option(option->change == COD_FIXED ? &diff->obstacles : &diff->changes, &pair, option);

		bool replaces_nodes = replaces_all_nodes(option, old, new);
		cod_each (group, old->groups)
			if (replaces_nodes && !group->is_external)
				cod_strings_add_once(&diff->replaced, group->name);
	}
}

/* A machine looks for its GPUs as it boots. Any other resource is only a number in its Slurm node. */
static bool gpus_differ(const struct cod_group *old, const struct cod_group *new)
{
	cod_autofree char *old_type = cod_group_gpu_type(old);
	cod_autofree char *new_type = cod_group_gpu_type(new);
	return cod_group_gpus(old) != cod_group_gpus(new) || !cod_equal(old_type ?: "", new_type ?: "");
}

static void compare_group(struct cod_diff *diff, const struct cod_group *old, const struct cod_group *new,
                          const struct cod_diff_rules *rules)
{
	/* The head has left such a group at whatever size its jobs called for. */
	if (cod_group_autoscales(old) && !cod_group_autoscales(new))
		cod_strings_add_once(&diff->resized, new->name);

	cod_autofree char *title = cod_format("group %s", new->name);
	struct comparison pair = { title, old, new, &new->origins };
	cod_each_option (option, cod_options) {
		if (option->scope != COD_OF_GROUP || !differs(&pair, option))
			continue;
		if (IS_OF_GROUP(option, nodes) && cod_group_autoscales(new))
			continue;
		if (is_ignored(option, rules)) {
			note_option(&diff->changes, &pair, option);
			continue;
		}

		note_option(option->change == COD_FIXED ? &diff->obstacles : &diff->changes, &pair, option);
		if (IS_OF_GROUP(option, nodes))
			cod_strings_add_once(&diff->resized, new->name);

		bool replaces_nodes =
			option->change == COD_REPLACES_NODES || (IS_OF_GROUP(option, gres) && gpus_differ(old, new));
		if (replaces_nodes && !new->is_external)
			cod_strings_add_once(&diff->replaced, new->name);
	}
	compare_slurm(diff, title, &old->policy.slurm, &new->policy.slurm);
}

static void compare_groups(struct cod_diff *diff, const struct cod_spec *current, const struct cod_spec *wanted,
                           const struct cod_diff_rules *rules)
{
	cod_each (group, wanted->groups) {
		const struct cod_group *old = cod_spec_group(current, group->name);
		if (old) {
			compare_group(diff, old, group, rules);
			continue;
		}
		cod_strings_addf(&diff->changes, "group %s is added", group->name);
		cod_strings_add_once(&diff->resized, group->name);
	}

	cod_each (group, current->groups) {
		if (cod_spec_group(wanted, group->name))
			continue;
		cod_strings_addf(&diff->changes, "group %s is removed, with its nodes", group->name);
		cod_schema_copy(&cod_group_schema, group, cod_list_add(&diff->leaving));
	}
}

static void compare_user(struct cod_diff *diff, const struct cod_user *old, const struct cod_user *new)
{
	cod_autofree char *title = cod_format("user %s", new->name);
	struct comparison pair = { title, old, new, &(struct cod_origins){ 0 } };
	cod_each_option (option, cod_user_options) {
		if (!differs(&pair, option))
			continue;
		if (option->type == COD_OPTION_SSH_KEYS)
			note_keys(diff, title, option->flag.name, &old->ssh_keys, &new->ssh_keys);
		else
			note_option(option->change == COD_FIXED ? &diff->obstacles : &diff->changes, &pair, option);
	}
}

static void compare_users(struct cod_diff *diff, const struct cod_users *current, const struct cod_users *wanted)
{
	cod_automap struct cod_map before = { 0 };
	cod_automap struct cod_map after = { 0 };
	cod_map_index(&before, *current, name);
	cod_map_index(&after, *wanted, name);

	cod_each (user, *wanted) {
		const struct cod_user *old = cod_map_get(&before, user->name);
		if (old)
			compare_user(diff, old, user);
		else
			cod_strings_addf(&diff->changes, "user %s is added", user->name);
	}
	cod_each (user, *current)
		if (!cod_map_get(&after, user->name))
			cod_strings_addf(&diff->changes, "user %s is removed", user->name);
}

/* The users' files would seem to vanish if /home, /apps or the projects' folders came from somewhere else. */
static struct cod_strings *lines_for_mount(struct cod_diff *diff, const struct cod_spec *current,
                                           const struct cod_mount *mount)
{
	const char *fixed = cod_spec_has_projects(current) ? "/home|/apps|" COD_PROJECTS_FOLDER : "/home|/apps";
	return cod_matches(mount->path, fixed) ? &diff->obstacles : &diff->changes;
}

static void compare_mount(struct cod_strings *lines, const struct cod_mount *old, const struct cod_mount *new)
{
	cod_autofree char *title = cod_format("mount %s", new->path);
	struct comparison pair = { title, old, new, &new->origins };
	cod_each_option (option, cod_mount_options)
		if (differs(&pair, option))
			note_option(lines, &pair, option);
}

static void compare_mounts(struct cod_diff *diff, const struct cod_spec *current, const struct cod_mounts *wanted)
{
	cod_each (mount, *wanted) {
		const struct cod_mount *old = cod_mounts_find(&current->mounts, mount->path);
		if (old)
			compare_mount(lines_for_mount(diff, current, mount), old, mount);
		else
			cod_strings_addf(lines_for_mount(diff, current, mount), "mount %s is added", mount->path);
	}
	cod_each (mount, current->mounts)
		if (!cod_mounts_find(wanted, mount->path))
			cod_strings_addf(lines_for_mount(diff, current, mount), "mount %s is removed", mount->path);
}

static void compare_section(struct cod_diff *diff, const struct cod_section_kind *kind, const struct cod_section *old,
                            const struct cod_section *new)
{
	cod_autofree char *title = cod_section_title(kind, new);
	struct comparison pair = { title, old->object, new->object, new->origins };
	cod_each_option (option, kind->options)
		if (differs(&pair, option))
			note_option(option->change == COD_FIXED ? &diff->obstacles : &diff->changes, &pair, option);
	if (new->slurm)
		compare_slurm(diff, title, old->slurm, new->slurm);
}

/* For the kinds of section whose changes replace no machine and have no other rule. */
static void compare_sections(struct cod_diff *diff, const struct cod_section_kind *kind, const struct cod_spec *current,
                             const struct cod_spec *wanted)
{
	for (size_t i = 0; i < cod_sections_count(kind, wanted); i++) {
		struct cod_section section = cod_section_at(kind, wanted, i);
		struct cod_section old = cod_section_find(kind, current, section.name);
		cod_autofree char *title = cod_section_title(kind, &section);
		if (old.object)
			compare_section(diff, kind, &old, &section);
		else
			cod_strings_addf(&diff->changes, section.name ? "%s is added" : "[%s] is added", title);
	}

	for (size_t i = 0; i < cod_sections_count(kind, current); i++) {
		struct cod_section section = cod_section_at(kind, current, i);
		cod_autofree char *title = cod_section_title(kind, &section);
		if (!cod_section_find(kind, wanted, section.name).object)
			cod_strings_addf(&diff->changes, section.name ? "%s is removed" : "[%s] is removed", title);
	}
}

static bool has_own_comparison(enum cod_section_id id)
{
	return id == COD_SECTION_GROUP || id == COD_SECTION_USER || id == COD_SECTION_MOUNT;
}

void cod_spec_diff(const struct cod_spec *current, const struct cod_spec *wanted, const struct cod_diff_rules *rules,
                   struct cod_diff *ret)
{
	*ret = (struct cod_diff){ 0 };
	compare_cluster(ret, current, wanted, rules);
	replace_nodes_for_directory(ret, current, wanted);
	compare_groups(ret, current, wanted, rules);
	compare_users(ret, &current->users, &wanted->users);
	if (wanted->derived.launcher_key_is_ended && !current->derived.launcher_key_is_ended)
		cod_strings_add(&ret->changes, "user cod: the SSH key created at launch is revoked");
	compare_mounts(ret, current, &wanted->mounts);
	for (enum cod_section_id id = 0; id < COD_SECTION_KINDS; id++)
		if (!has_own_comparison(id))
			compare_sections(ret, &cod_section_kinds[id], current, wanted);
	compare_slurm(ret, "slurm", &current->slurm, &wanted->slurm);
}

/* cod can take away the rights of an identity that it has made, but not those of the user's own. */
static bool needs_other_identity(const struct cod_spec *earlier, const struct cod_spec *wanted)
{
	if (!cod_spec_empowers_head(wanted))
		return cod_spec_empowers_head(earlier) && earlier->head_identity;

	return !cod_spec_empowers_head(earlier) ||
	       !cod_equal(earlier->head_identity ?: "", wanted->head_identity ?: "");
}

bool cod_spec_needs_new_head(const struct cod_spec *earlier, const struct cod_spec *wanted,
                             const struct cod_diff_rules *rules)
{
	cod_each_option (option, cod_options) {
		bool matters = option->change == COD_REPLACES_HEAD && !is_ignored(option, rules);
		if (matters && !cod_field_equal(&option->field, earlier, wanted))
			return true;
	}
	return rules->head_identity_is_fixed && needs_other_identity(earlier, wanted);
}
