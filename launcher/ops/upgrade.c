#include "launcher/ops/upgrade.h"

#include "common/progress.h"
#include "launcher/ops/cluster_budget.h"
#include "launcher/ops/head_boot_wait.h"
#include "launcher/ops/migration.h"
#include "launcher/ops/replace_head.h"
#include "launcher/ops/start.h"
#include "launcher/ops/sync.h"
#include "launcher/ops/upgrade_image.h"
#include "launcher/ops/upgrade_nodes.h"

static const struct cod_field result_fields[] = {
	COD_FIELD(struct cod_upgrade_result, name, "name", .always = true),
	COD_FIELD(struct cod_upgrade_result, image, "image", .always = true),
	COD_FIELD(struct cod_upgrade_result, has_new_packages, "new_packages", .always = true),
	COD_FIELD(struct cod_upgrade_result, sessions, "sessions", .always = true),
	COD_FIELD(struct cod_upgrade_result, nodes_to_replace, "nodes_to_replace", .always = true),
	COD_FIELD(struct cod_upgrade_result, description, NULL),
	{ 0 },
};

const struct cod_schema cod_upgrade_result_schema = { .size = sizeof(struct cod_upgrade_result),
	                                              .fields = result_fields };

struct upgrade {
	const struct cod_upgrade_request *request;
	struct cod_remote remote;
	struct cod_upgrade_image image;
	bool is_agreed; /* the user has said yes to starting the cluster for it */
	struct cod_upgrade_result *result;
};

static void upgrade_free(struct upgrade *self)
{
	cod_remote_close(&self->remote);
	cod_upgrade_image_free(&self->image);
}

static bool open_cluster(struct upgrade *self, struct cod_error *err)
{
	if (!cod_remote_open(&self->request->target, true, &self->remote, err))
		return false;

	const struct cod_cluster *cluster = self->remote.cluster;
	if (cluster->source != COD_FROM_RECORD || !cod_cluster_was_launched(cluster))
		return cod_fail_usage(err, "cod did not launch cluster %s, so it cannot replace its machines",
		                      cluster->name);
	return true;
}

/* Whether the user names another image than the one that an earlier upgrade has not finished with. */
static bool supersedes(const struct upgrade *self, const char *earlier_image)
{
	const char *asked = self->request->image;
	if (!asked || cod_equal(asked, earlier_image))
		return false;
	return !cod_equal(asked, COD_DEFAULT_IMAGE) || !cod_after(earlier_image, COD_FEATURE_IMAGE_PREFIX);
}

/* A head that an earlier upgrade has made is judged first. Only one that it has not made yet can be superseded. */
static bool resume(const struct upgrade *self, struct cod_error *err)
{
	struct cod_resumption resumption = { &self->remote, self->request->asker, .spares_old_head = true };
	const struct cod_definition *definition = &self->remote.cluster->record.definition;
	if (!definition->upgrade)
		cod_sync_if_possible(&self->remote);
	if (!definition->upgrade)
		return true;

	resumption.spares_old_head = supersedes(self, definition->upgrade->new_head.image);
	return cod_resume_replacing_head(&resumption, err);
}

/* Whether @err leaves it open that the head is off or broken. */
static bool is_silence(const struct cod_error *err)
{
	switch (err->kind) {
	case COD_ERROR_INTERRUPTED:
	case COD_ERROR_HEAD_TOO_OLD:
	case COD_ERROR_TOO_NEW:
	case COD_ERROR_NOT_ADMIN:
	case COD_ERROR_PERMISSION:
		return false;
	default:
		return true;
	}
}

/* Fails with COD_ERROR_HEAD_DOWN if there is no head that runs, and if there is one that does not answer. */
static bool ask_head(const struct upgrade *self, bool *ret_runs, struct cod_error *err)
{
	if (self->remote.cluster->is_synced || cod_sync_with_head(&self->remote, err))
		return true;
	if (!is_silence(err))
		return false;

	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_remote_list(&self->remote, &machines, err))
		return false;

	*ret_runs = cod_has_running_head(&machines);
	return cod_fail_as(err, COD_ERROR_HEAD_DOWN);
}

static bool start_head(const struct upgrade *self, struct cod_error *err)
{
	if (!cod_start_head(&self->remote, self->request->asker, err))
		return false;
	return self->remote.cluster->is_synced || cod_await_head_storage(&self->remote, NULL, err);
}

/* @err says why the head cannot be reached. Its root disk is disposable, so another may do better. */
static bool rescue_head(const struct upgrade *self, struct cod_error *err)
{
	const struct cod_remote *remote = &self->remote;
	if (err->kind != COD_ERROR_HEAD_DOWN || remote->cluster->is_synced ||
	    !cod_definition_is_on_head(&remote->cluster->record.definition))
		return false;

	cod_autofree char *question = cod_format("%s\n"
	                                         "The head therefore cannot list who is using it. It will be shut down "
	                                         "and recreated, which ends any login and srun",
	                                         err->message);
	if (!cod_ask(self->request->asker, question, err))
		return false;
	if (!remote->provider->remove_head(remote->cluster, err))
		return false;

	return start_head(self, err);
}

/* Afterwards the cluster is synced, and no head is half made. */
static bool reach_head(struct upgrade *self, struct cod_error *err)
{
	if (!resume(self, err))
		return false;

	bool runs = false;
	if (ask_head(self, &runs, err))
		return true;
	if (err->kind != COD_ERROR_HEAD_DOWN)
		return false;

	if (runs) {
		cod_note("The head does not answer: %s", err->message);
	} else {
		cod_autofree char *question = cod_format("The head of cluster %s is not running. The cluster will be "
		                                         "started, upgraded, and left running",
		                                         self->remote.cluster->name);
		if (!cod_ask(self->request->asker, question, err))
			return false;
		self->is_agreed = true;
	}

	if (!start_head(self, err) && !rescue_head(self, err))
		return false;
	return resume(self, err);
}

static bool refuse_during_update(const struct cod_cluster *cluster, struct cod_error *err)
{
	if (!cluster->record.definition.update || cod_upgrade_nodes_are_pending(cluster))
		return true;
	return cod_fail(err, COD_ERROR_BUSY,
	                "an update of cluster %s is not complete; finish it with 'cod update' first", cluster->name);
}

static bool is_left_to_finish(const struct upgrade *self)
{
	const struct cod_cluster *cluster = self->remote.cluster;
	return !cluster->record.definition.upgrade && cod_upgrade_nodes_are_pending(cluster) &&
	       !supersedes(self, cluster->spec->image);
}

static char *describe(const struct upgrade *self)
{
	const struct cod_upgrade_image *image = &self->image;
	char *text = cod_format(
		"The head of cluster %s will be replaced with one of image %s%s, and then each node as its jobs end.\n",
		self->remote.cluster->name, image->name,
		image->is_to_be_rebuilt ? ", rebuilt with today's packages" : "");
	if (self->remote.cluster->spec->stock)
		cod_append(&text, "Each machine boots the newest release of its stock image, and installs this version "
		                  "of cod.\n");
	else if (image->is_providers)
		cod_append(
			&text,
			"cod did not build that image, so it adds no updates to it, and cannot check beforehand "
			"whether its Slurm can read the cluster's state. If it cannot, the upgrade is rolled back.\n");

	cod_autofree char *sessions = cod_head_sessions_text(&self->result->sessions);
	cod_append(&text, "%s", sessions);
	return text;
}

static bool preview(struct upgrade *self, struct cod_error *err)
{
	struct cod_upgrade_result *result = self->result;
	const struct cod_cluster *cluster = self->remote.cluster;
	bool runs = false;
	bool answers = ask_head(self, &runs, err);
	if (!answers && (err->kind != COD_ERROR_HEAD_DOWN || (runs && !cluster->record.definition.upgrade)))
		return false;

	const struct cod_pending_upgrade *plan = cluster->record.definition.upgrade;
	if (plan || is_left_to_finish(self)) {
		cod_set_text(&result->image, plan ? plan->new_head.image : cluster->spec->image);
		result->description =
			cod_format("The upgrade to image %s is not complete, and would be finished.\n", result->image);
		return !answers || !plan || cod_list_head_sessions(&self->remote, &result->sessions, err);
	}

	if (!refuse_during_update(cluster, err))
		return false;
	if (answers && !cod_cluster_budget_check_upgrade(&self->remote, err))
		return false;
	if (!cod_upgrade_image_choose(&self->remote, self->request->image, &self->image, err))
		return false;
	if (answers && !cod_list_head_sessions(&self->remote, &result->sessions, err))
		return false;

	cod_set_text(&result->image, self->image.name);
	result->description = describe(self);
	if (!answers)
		cod_append(&result->description, "The cluster would be started for the upgrade, and left running.\n");
	if (!self->image.is_providers && (!answers || self->image.is_to_be_rebuilt))
		cod_append(&result->description,
		           "The upgrade will check that the image's Slurm can read the cluster's state.\n");
	return true;
}

static bool confirm(const struct upgrade *self, struct cod_error *err)
{
	if (!cod_list_head_sessions(&self->remote, &self->result->sessions, err))
		return false;

	cod_autofree char *question = describe(self);
	cod_append(&question,
	           "Batch jobs keep running, but Slurm and /home are unavailable while the head is replaced");
	if (!self->is_agreed || self->result->sessions.count > 0)
		return cod_ask(self->request->asker, question, err);

	cod_note("%s.", question);
	return true;
}

/* Building and publishing take minutes, in which others may have come. */
static bool confirm_newcomers(const struct upgrade *self, struct cod_error *err)
{
	cod_autostrings struct cod_strings present = { 0 };
	if (!cod_list_head_sessions(&self->remote, &present, err))
		return false;

	cod_autostrings struct cod_strings newcomers = { 0 };
	cod_each (session, present)
		if (!cod_strings_contain(&self->result->sessions, *session))
			cod_strings_add(&newcomers, *session);
	if (newcomers.count == 0)
		return true;

	cod_strings_extend(&self->result->sessions, cod_strings_argv(&newcomers));
	cod_autofree char *question = cod_head_sessions_text(&newcomers);
	cod_append(&question, "These sessions began while the image was being prepared");
	return cod_ask(self->request->asker, question, err);
}

static bool upgrade_head(struct upgrade *self, struct cod_error *err)
{
	const struct cod_remote *remote = &self->remote;
	if (!cod_cluster_budget_check_upgrade(remote, err))
		return false;
	if (!cod_upgrade_image_choose(remote, self->request->image, &self->image, err))
		return false;
	if (!confirm(self, err))
		return false;
	if (!cod_upgrade_image_stage(remote, &self->image, err))
		return false;

	self->result->has_new_packages = self->image.has_new_packages;
	self->result->lacks_updates = self->image.is_to_be_rebuilt && !self->image.has_new_packages;
	if (!confirm_newcomers(self, err))
		return false;

	cod_auto(cod_planned_head, new_head);
	cod_upgrade_image_plan(&self->image, &new_head);
	return cod_upgrade_head(remote, &new_head, err);
}

static bool upgrade(struct upgrade *self, struct cod_error *err)
{
	if (!reach_head(self, err))
		return false;
	if (!refuse_during_update(self->remote.cluster, err))
		return false;
	if (!is_left_to_finish(self) && !upgrade_head(self, err))
		return false;

	cod_set_text(&self->result->image, self->remote.cluster->spec->image);
	size_t left = 0;
	if (cod_upgrade_nodes_are_pending(self->remote.cluster) &&
	    !cod_upgrade_nodes(&self->remote, self->request->waits, &left, err))
		return false;

	self->result->nodes_to_replace = (int64_t)left;
	return cod_provider_release_images(self->remote.provider, self->remote.cluster, err);
}

bool cod_upgrade_cluster(const struct cod_upgrade_request *request, struct cod_upgrade_result *ret,
                         struct cod_error *err)
{
	cod_cleanup(upgrade_free) struct upgrade self = { .request = request, .result = ret };
	if (!open_cluster(&self, err))
		return false;

	ret->name = cod_copy(self.remote.cluster->name);
	if (self.remote.cluster->record.migration)
		return cod_migrate_cluster(&self.remote, request, ret, err);
	if (request->is_dry_run ? preview(&self, err) : upgrade(&self, err))
		return true;
	if (err->kind == COD_ERROR_HEAD_TOO_OLD && !cod_definition_is_on_head(&self.remote.cluster->record.definition))
		return cod_migrate_cluster(&self.remote, request, ret, err);

	/* An image that was refused, or that has failed, is of no use to the cluster. */
	struct cod_cluster *cluster = self.remote.cluster;
	if (cluster && cluster->is_synced)
		cod_provider_release_images(self.remote.provider, cluster, &(struct cod_error){ 0 });
	if (self.is_agreed && cluster && cluster->record.state == COD_CLUSTER_STARTING)
		cod_error_append(
			err, "\nThe cluster is only partly started; finish that with 'cod start %s', or 'cod stop %s'.",
			cluster->name, cluster->name);
	return false;
}
