#include "firstboot/health/checks.h"

#include "cluster/proxy.h"
#include "common/clock.h"
#include "common/script.h"
#include "firstboot/brief_run.h"

#define SCRIPT COD_MACHINE_STATE "/health-check"

static void list_mounts(const struct cod_machine_setup *setup, const struct cod_mounts *mounts,
                        struct cod_file_systems *systems)
{
	cod_each (mount, setup->shared_folders)
		cod_strings_add(&systems->mounts, mount->path);
	cod_each (mount, *mounts)
		cod_strings_add(&systems->mounts, mount->path);

	/* An existing machine may mount it by itself. */
	if (!cod_strings_contain(&systems->mounts, "/home"))
		cod_strings_add(&systems->folders, "/home");
}

/* A shared file system that is full is no fault of this node. Each job's own /tmp lies in cod's folder. */
static void list_disks(const struct cod_group *group, const struct cod_mounts *mounts, struct cod_file_systems *systems)
{
	const char *scratch = group->scratch ? "/scratch" : NULL;
	for (const char *const *path = COD_ARGV("/tmp", COD_MACHINE_STATE, "/var/lib/slurm", scratch); *path; path++)
		if (!cod_mounts_find(mounts, *path))
			cod_strings_add(&systems->disks, *path);
}

struct cod_checks *cod_checks_new(const struct cod_host *host, const struct cod_machine_setup *setup,
                                  const struct cod_mounts *mounts, int gpus)
{
	const struct cod_group *group = setup->group;
	struct cod_checks *self = cod_new(1, sizeof(*self));
	cod_schema_copy(&cod_group_schema, group, &self->group);
	self->shares_disk = host->kind == COD_MACHINE_CONTAINER;
	self->yields_to_owner = group->yields_to_owner && host->kind == COD_MACHINE_EXISTING;

	if (!cod_strings_contain(&group->skipped_health_checks, "mounts"))
		list_mounts(setup, mounts, &self->file_systems);
	if (!cod_strings_contain(&group->skipped_health_checks, "disk"))
		list_disks(group, mounts, &self->file_systems);
	if (!cod_strings_contain(&group->skipped_health_checks, "gpus"))
		self->gpus = gpus;

	cod_strings_addf(&self->environment, "COD_CLUSTER=%s", host->platform.config.cluster);
	cod_strings_addf(&self->environment, "COD_GROUP=%s", group->name);
	cod_strings_add(&self->environment, "COD_ROLE=compute", "HOME=/root");
	cod_proxy_read_variables(&self->environment);
	return self;
}

void cod_checks_free(struct cod_checks *self)
{
	if (!self)
		return;

	cod_group_clear(&self->group);
	cod_file_systems_free(&self->file_systems);
	cod_strings_free(&self->environment);
	free(self);
}

static bool place_script(const char *text, struct cod_check_state *state, struct cod_error *err)
{
	if (cod_equal(text, state->placed_script) && cod_file_exists(SCRIPT))
		return true;

	cod_autofree char *script = cod_script_with_interpreter_first(text, "/bin/bash");
	if (!cod_file_put(SCRIPT, script, 0700, err))
		return false;

	cod_set_text(&state->placed_script, text);
	return true;
}

static bool check_by_script(const struct cod_checks *self, struct cod_check_state *state, struct cod_health *health)
{
	const struct cod_embedded_file *file = self->group.health_check;
	if (!file)
		return true;

	struct cod_error err;
	if (!place_script(file->text, state, &err))
		return cod_health_fail(health, COD_HEALTH_SCRIPT, "%s", err.message);

	/* It runs through env, so that an interpreter which is missing, or on a dead mount, is its own failure. */
	struct cod_brief_run run = { .argv = COD_ARGV("env", SCRIPT),
		                     .environment = cod_strings_argv(&self->environment),
		                     .timeout_ms = cod_health_timeout_ms(&self->group),
		                     .stuck = &state->stuck_script };
	cod_autofree char *output = NULL;
	int status = cod_brief_run(&run, &output);
	if (status == 0)
		return true;

	cod_autofree char *limit = cod_span_text(run.timeout_ms / COD_SECOND);
	if (status == COD_NOT_FINISHED)
		return cod_health_fail(health, COD_HEALTH_SCRIPT, "%.60s did not finish in %s", file->name, limit);
	if (!*output)
		return cod_health_fail(health, COD_HEALTH_SCRIPT, "%.60s failed with status %d", file->name, status);
	return cod_health_fail(health, COD_HEALTH_SCRIPT, "%s", cod_last_lines(output, 1));
}

struct cod_health cod_checks_run(const struct cod_checks *self, struct cod_check_state *state, bool with_gpus)
{
	struct cod_health health = { .verdict = COD_HEALTH_GOOD };
	int64_t timeout_ms = cod_health_timeout_ms(&self->group);
	if (!cod_file_systems_check(&self->file_systems, timeout_ms, &state->stuck_probe, &health)) {
		if (health.verdict == COD_HEALTH_DISK && self->shares_disk)
			health.verdict = COD_HEALTH_HOST_DISK;
		return health;
	}

	if (!with_gpus || cod_gpus_check(&state->gpus, self->gpus, timeout_ms, &health))
		check_by_script(self, state, &health);
	return health;
}
