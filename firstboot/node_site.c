#include "firstboot/node_site.h"

#include "cluster/site.h"
#include "firstboot/jobs.h"
#include "system/setup.h"

static const json_t *wanted_mounts(const struct cod_node_site *self)
{
	return json_object_get(self->wanted, "site_mounts");
}

static void note_mounted(struct cod_node_site *self)
{
	json_decref(self->mounts);
	self->mounts = json_deep_copy(wanted_mounts(self));
}

void cod_node_site_want(struct cod_node_site *self, json_t *site)
{
	json_decref(self->wanted);
	self->wanted = json_incref(site);
	self->is_pending = true;
	self->needs_drain = false;
}

void cod_node_site_begin(struct cod_node_site *self, json_t *site)
{
	cod_node_site_want(self, site);
	self->is_pending = self->mounts && !json_equal(self->mounts, wanted_mounts(self));
	if (!self->is_pending)
		note_mounted(self);
}

bool cod_node_site_is_due(const struct cod_node_site *self, bool is_drained)
{
	return self->is_pending && (!self->needs_drain || (is_drained && !cod_jobs_exist()));
}

bool cod_node_site_apply(struct cod_node_site *self, const struct cod_host *machine, bool is_drained,
                         struct cod_error *err)
{
	const json_t *site = self->wanted;
	if (!cod_setup_users(json_object_get(site, "users"), err))
		return false;
	if (!cod_site_place_files(json_object_get(site, "slurm_files"), COD_SLURM_FOLDER, err))
		return false;

	/* Even an idle node waits for its drain, as a job could be on its way. */
	bool was_waiting = self->needs_drain;
	self->needs_drain =
		!(was_waiting && is_drained) && cod_setup_mounts_disturb_jobs(self->mounts, wanted_mounts(self));
	if (self->needs_drain)
		return true;

	/* With no timings, so that the phases go on describing the boot. */
	struct cod_host running = *machine;
	running.timings = NULL;
	cod_setup_unmount_others(self->mounts, wanted_mounts(self));
	note_mounted(self);
	if (!cod_setup_mounts_and_hook(&running, self->mounts, cod_json_at(site, "group.hook"),
	                               cod_json_integer(site, "hook_timeout"), err))
		return false;

	self->is_pending = false;
	return true;
}

void cod_node_site_free(struct cod_node_site *self)
{
	json_decref(cod_take(self->mounts));
	json_decref(cod_take(self->wanted));
}
