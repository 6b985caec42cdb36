#include "firstboot/node_setup.h"

#include "cluster/slurm_settings.h"
#include "firstboot/jobs.h"
#include "system/project_groups.h"
#include "system/setup.h"
#include "system/setup_directory.h"

static void note_mounted(struct cod_node_setup *self)
{
	cod_schema_clear_list(&cod_mount_schema, &self->mounts);
	cod_each (mount, self->wanted.mounts)
		cod_schema_copy(&cod_mount_schema, mount, cod_list_add(&self->mounts));
}

static bool has_wanted_mounts(const struct cod_node_setup *self)
{
	if (self->mounts.count != self->wanted.mounts.count)
		return false;

	for (size_t i = 0; i < self->mounts.count; i++)
		if (!cod_schema_equal(&cod_mount_schema, &self->mounts.items[i], &self->wanted.mounts.items[i]))
			return false;
	return true;
}

void cod_node_setup_want(struct cod_node_setup *self, struct cod_machine_setup *setup)
{
	cod_machine_setup_clear(&self->wanted);
	self->wanted = *setup;
	*setup = (struct cod_machine_setup){ 0 };

	self->is_pending = true;
	self->needs_drain = false;
}

void cod_node_setup_begin(struct cod_node_setup *self, struct cod_machine_setup *setup)
{
	cod_node_setup_want(self, setup);

	self->is_pending = self->mounts.count > 0 && !has_wanted_mounts(self);
	if (!self->is_pending)
		note_mounted(self);
}

bool cod_node_setup_is_due(const struct cod_node_setup *self, bool is_drained)
{
	if (!self->is_pending)
		return false;
	if (!self->needs_drain)
		return true;
	return is_drained && !cod_jobs_exist();
}

static bool let_users_in(const struct cod_machine_setup *wanted, struct cod_error *err)
{
	if (!cod_setup_admin_keys(&wanted->admin_keys, err))
		return false;
	if (!cod_setup_users(&wanted->users, err))
		return false;
	return cod_setup_project_groups(&wanted->projects, err);
}

bool cod_node_setup_apply(struct cod_node_setup *self, const struct cod_host *host, bool is_drained,
                          struct cod_error *err)
{
	const struct cod_machine_setup *wanted = &self->wanted;
	if (host->kind != COD_MACHINE_EXISTING && !let_users_in(wanted, err))
		return false;
	if (host->kind != COD_MACHINE_EXISTING && !cod_setup_proxy(wanted->proxy, err))
		return false;
	if (!cod_setup_directory(host, wanted->directory, err))
		return false;
	if (!cod_embedded_files_place(&wanted->slurm_files, COD_SLURM_FOLDER, err))
		return false;

	/* Even an idle node waits for its drain, as a job could be on its way. */
	bool has_had_drain = self->needs_drain && is_drained;
	self->needs_drain = !has_had_drain && cod_setup_mounts_disturb_jobs(&self->mounts, &wanted->mounts);
	if (self->needs_drain)
		return true;

	cod_setup_unmount_others(&self->mounts, &wanted->mounts);
	note_mounted(self);

	const struct cod_embedded_file *hook = wanted->group ? wanted->group->hook : NULL;
	if (!cod_setup_mounts_and_hook(host, &self->mounts, hook, wanted->hook_timeout_s, err))
		return false;

	self->is_pending = false;
	return true;
}

void cod_node_setup_free(struct cod_node_setup *self)
{
	cod_machine_setup_clear(&self->wanted);
	cod_schema_clear_list(&cod_mount_schema, &self->mounts);
}
