#include "head/public_status.h"

#include "cluster/slurm_settings.h"
#include "common/clock.h"
#include "common/file.h"
#include "head/api/status.h"
#include "head/budget_uses.h"
#include "head/disks/report.h"
#include "head/setup/stop_timer.h"
#include "head/slurm/store.h"

#include <time.h>

#define PATH COD_PUBLIC_FOLDER "/status.json"
#define INTERVAL_MS COD_SECOND
#define INTERVAL_PER_NODE_MS 2 /* so that a large cluster spends no greater share of its time on this */
#define STALE_AFTER_S 60

bool cod_public_status_prepare(struct cod_error *err)
{
	if (!cod_folder_make(COD_PUBLIC_FOLDER, 0755, err))
		return false;
	if (chmod(COD_PUBLIC_FOLDER, 0755) < 0)
		return cod_fail_errno(err, "cannot open " COD_PUBLIC_FOLDER " to the users: %m");
	return cod_slurm_give_path(COD_PUBLIC_FOLDER, err);
}

/* It is what sinfo and the head's DNS would tell them. What a hook has printed, for one, is left out. */
static void add_node(const struct cod_node_status *node, struct cod_node_statuses *nodes)
{
	struct cod_node_status shown = {
		.name = node->name,
		.instance = node->instance,
		.address = node->address,
		.group = node->group,
		.state = node->state,
		.has_jobs = node->has_jobs,
		.cpus = node->cpus,
		.gpus = node->gpus,
		.memory_mib = node->memory_mib,
		.host_key = node->host_key,
		.hook_has_failed = node->hook_has_failed,
	};
	cod_schema_copy(&cod_node_status_schema, &shown, cod_list_add(nodes));
}

static bool hides_nodes(const struct cod_spec *spec)
{
	cod_autofree char *private_data = cod_lower(cod_copy(cod_slurm_setting(spec, "PrivateData") ?: ""));
	return strstr(private_data, "node") || strstr(private_data, "all");
}

static void select_public(const struct cod_spec *spec, const struct cod_head_status *whole, struct cod_head_status *ret)
{
	ret->slurm_answers = whole->slurm_answers;
	ret->opening = whole->opening;
	ret->scheduling_paused = whole->scheduling_paused;
	if (hides_nodes(spec))
		return;

	cod_each (node, whole->nodes)
		add_node(node, &ret->nodes);
	cod_each (group, whole->groups)
		*cod_list_add(&ret->groups) = (struct cod_group_status){ .name = cod_copy(group->name),
			                                                 .min_nodes = group->min_nodes,
			                                                 .max_nodes = group->max_nodes,
			                                                 .setback = group->setback };
}

/* What a provider has said is for admins, but a spent budget is why everyone's jobs wait. */
static void add_budget_problems(const struct cod_head_status *whole, struct cod_head_status *shown)
{
	for (size_t i = 0; i < shown->groups.count; i++)
		cod_set_text(&shown->groups.items[i].problem, whole->groups.items[i].problem);
}

void cod_public_status_publish(struct cod_head *head)
{
	if (cod_now_ms() < head->publishes_at)
		return;

	/* After a failure the file grows stale, which its readers notice. */
	struct cod_error ignored;
	cod_auto(cod_head_status, whole);
	bool is_described = cod_head_api_describe_cluster(head, &whole, &ignored);
	head->publishes_at = cod_now_ms() + INTERVAL_MS + (int64_t)whole.nodes.count * INTERVAL_PER_NODE_MS;
	if (!is_described)
		return;

	cod_auto(cod_head_status, shown);
	select_public(head->config.spec, &whole, &shown);
	if (head->meter.is_budget_spent)
		add_budget_problems(&whole, &shown);
	cod_autofree char *text = cod_schema_dump(&cod_head_status_schema, &shown);
	cod_file_put(PATH, text, 0644, &ignored);
}

bool cod_public_status_run(const void *request, void *reply, struct cod_error *err)
{
	(void)request;
	struct cod_head_status *status = reply;
	struct stat file;
	if (stat(PATH, &file) < 0 || time(NULL) - file.st_mtime > STALE_AFTER_S)
		status->error = cod_copy("cod-head is not running; an admin can see why");
	else if (!cod_schema_load(&cod_head_status_schema, PATH, status, err))
		return false;

	cod_disk_report_read_own(&status->disks);
	cod_stop_timer_describe(&status->running_for_s, &status->stops_in_s);
	cod_budget_uses_read(&status->budgets);

	/* What the provider has said of a failure is for admins. */
	cod_schema_load(&cod_backup_report_schema, COD_BACKUP_REPORT_PATH, &status->backups, &(struct cod_error){ 0 });
	cod_set_text(&status->backups.problem, NULL);
	return true;
}
