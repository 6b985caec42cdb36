#include "cluster/outline.h"

#include "cluster/admins.h"
#include "cluster/protocol.h"
#include "cluster/sections.h"

/* Its value is a file's text, a password's hash or a folder of the host. */
static bool is_private(const struct cod_option *option)
{
	return option->type == COD_OPTION_USER_DATA || option->type == COD_OPTION_FILE ||
	       option->type == COD_OPTION_PASSWORD || option->type == COD_OPTION_SHARE;
}

static void clear_private_options(enum cod_option_scope scope, void *section)
{
	cod_each_option (option, cod_options)
		if (option->scope == scope && is_private(option))
			cod_field_clear(&option->field, section);
}

static struct cod_spec *spec_for_admin(const struct cod_spec *whole)
{
	struct cod_spec *spec = cod_spec_copy(whole);
	clear_private_options(COD_OF_CLUSTER, spec);
	cod_each (group, spec->groups)
		clear_private_options(COD_OF_GROUP, group);

	/* It is a Lustre mount that tells that the head will build a kernel module, and the mounts are left out. */
	cod_each (mount, whole->mounts)
		if (cod_equal(mount->type, "lustre") && whole->secure_boot == COD_SECURE_BOOT_AUTO)
			spec->secure_boot = COD_SECURE_BOOT_NO;

	/* A URL may be a signed one, and Slurm's settings may have a password. */
	const struct cod_spec nothing = { 0 };
	cod_spec_copy_member(spec, &nothing, package_url);
	cod_spec_copy_member(spec, &nothing, slurm);
	cod_spec_copy_member(spec, &nothing, slurm_origins);

	/* Starting a head takes no section but the groups. */
	cod_each_section_kind (kind)
		if (kind != &cod_section_kinds[COD_SECTION_GROUP])
			cod_sections_copy(kind, spec, &nothing);
	cod_spec_copy_member(spec, &nothing, admin_ssh_keys);
	cod_spec_copy_member(spec, &nothing, derived.file_users);
	cod_spec_copy_member(spec, &nothing, derived.former_users);
	cod_set_text(&spec->location.profile, NULL);
	return spec;
}

static struct cod_spec *spec_for_user(const struct cod_spec *whole)
{
	struct cod_spec *spec = cod_spec_new();
	cod_spec_copy_member(spec, whole, name);
	cod_spec_copy_member(spec, whole, provider);
	spec->is_private = whole->is_private;
	/* Their proxy command may ask for these. */
	if (whole->is_private) {
		cod_set_text(&spec->location.region, whole->location.region);
		cod_set_text(&spec->location.zone, whole->location.zone);
	}

	struct cod_group *group = cod_list_add(&spec->groups);
	cod_group_init(group, COD_DEFAULT_GROUP);
	group->nodes = 0;
	return spec;
}

static void add_user(const struct cod_spec *whole, const char *name, struct cod_spec *spec)
{
	const struct cod_user *user = cod_users_find(&whole->users, name);
	if (user)
		cod_users_add(&spec->users, &(struct cod_user){ .name = user->name,
		                                                .uid = user->uid,
		                                                .ssh_keys = user->ssh_keys,
		                                                .is_admin = user->is_admin });
	else if (cod_equal(name, COD_ADMIN_USER))
		cod_spec_copy_member(spec, whole, admin_ssh_keys);
}

void cod_outline_make(const struct cod_definition *whole, const char *user, struct cod_definition *ret)
{
	bool is_admin = cod_admins_include(whole->spec, user);
	ret->revision = COD_OUTLINE_REVISION;
	cod_set_text(&ret->created, whole->created);
	ret->spec = is_admin ? spec_for_admin(whole->spec) : spec_for_user(whole->spec);
	add_user(whole->spec, user, ret->spec);
	if (!is_admin)
		return;

	cod_set_text(&ret->image_id, whole->image_id);
	cod_set_text(&ret->head_image, whole->head_image);
	cod_set_text(&ret->head_image_id, whole->head_image_id);
	cod_set_text(&ret->stock.sha256, whole->stock.sha256);
}
