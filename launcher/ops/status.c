#include "launcher/ops/status.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/map.h"
#include "launcher/ops/head_call.h"
#include "launcher/ops/problems.h"
#include "launcher/ops/rights.h"
#include "launcher/ops/sync.h"

/* Fills in what the provider knows. */
static void describe(const struct cod_machine *machine, enum cod_node_state state, struct cod_node_status *ret)
{
	*ret = (struct cod_node_status){ .state = state, .pid = machine->pid };
	cod_set_text(&ret->instance, machine->instance);
	cod_set_text(&ret->address, machine->address);
	cod_set_text(&ret->group, machine->group);
}

static int by_label(const void *a, const void *b)
{
	const struct cod_node_status *first = a;
	const struct cod_node_status *second = b;
	if (!first->name != !second->name)
		return first->name ? -1 : 1;
	return strverscmp(cod_node_label(first), cod_node_label(second));
}

static void merge_nodes(const struct cod_machines *machines, const struct cod_node_statuses *members,
                        struct cod_node_statuses *ret)
{
	cod_automap struct cod_map listed = { 0 };
	cod_map_index(&listed, *machines, instance);

	/* What the provider does not list has joined by itself, and only the head can speak for it. */
	cod_each (member, *members) {
		struct cod_node_status *node = cod_list_add(ret);
		cod_schema_copy(&cod_node_status_schema, member, node);

		const struct cod_machine *machine = cod_map_get(&listed, member->instance);
		if (machine && machine->running)
			node->pid = machine->pid;
		else if (machine)
			node->state = COD_NODE_LOST;
		cod_map_put(&listed, member->instance, NULL);
	}

	cod_each (machine, *machines) {
		if (machine->role != COD_ROLE_NODE || !machine->running || !cod_map_get(&listed, machine->instance))
			continue;
		describe(machine, COD_NODE_BOOTING, cod_list_add(ret));
		cod_map_put(&listed, machine->instance, NULL);
	}

	if (ret->count > 0)
		qsort(ret->items, ret->count, sizeof(*ret->items), by_label);
}

/* NULL unless its boot or one of its daemons has failed. */
static const char *head_failure(const struct cod_head_status *report)
{
	return report->boot && report->boot->error ? report->boot->error : report->daemon_failure;
}

static enum cod_node_state head_state(const struct cod_machine *machine, const struct cod_head_status *report)
{
	if (!machine->running)
		return COD_NODE_LOST;
	if (head_failure(report))
		return COD_NODE_FAILED;
	if (report->boot && report->boot->phase)
		return COD_NODE_BOOTING;
	return report->slurm_answers && !report->opening ? COD_NODE_IDLE : COD_NODE_BOOTING;
}

static struct cod_node_status *merge_head(const struct cod_machine *machine, const struct cod_head_status *report)
{
	if (!machine)
		return NULL;

	struct cod_node_status *head = cod_new(1, sizeof(*head));
	describe(machine, head_state(machine, report), head);
	cod_set_text(&head->name, COD_HEAD_NAME);
	cod_set_text(&head->public_address, machine->public_address);
	cod_set_text(&head->error, head_failure(report) ?: report->error);
	if (report->boot) {
		cod_each (timing, report->boot->timings)
			cod_named_numbers_set(&head->timings, timing->name, timing->value);
	}
	return head;
}

static bool is_any_booting(const struct cod_status *status)
{
	cod_each (node, status->nodes)
		if (node->state == COD_NODE_BOOTING)
			return true;
	return cod_node_is(status->head, COD_NODE_BOOTING);
}

static enum cod_condition condition_of(const struct cod_cluster *cluster, const struct cod_status *status)
{
	bool has_record = cluster->source == COD_FROM_RECORD && !cluster->damage;
	if ((has_record && cluster->record.state == COD_CLUSTER_FAILED) || cod_node_is(status->head, COD_NODE_FAILED))
		return COD_CONDITION_FAILED;
	if (!cod_status_head_is_on(status))
		return status->nodes.count > 0 ? COD_CONDITION_UNREACHABLE : COD_CONDITION_STOPPED;
	if (has_record && cluster->record.state == COD_CLUSTER_STARTING && is_any_booting(status))
		return COD_CONDITION_STARTING;
	return cod_node_is(status->head, COD_NODE_IDLE) ? COD_CONDITION_RUNNING : COD_CONDITION_UNREACHABLE;
}

static void copy_report(const struct cod_head_status *report, struct cod_status *status)
{
	cod_each (group, report->groups)
		cod_schema_copy(&cod_group_status_schema, group, cod_list_add(&status->groups));
	cod_each (event, report->events)
		cod_schema_copy(&cod_event_schema, event, cod_list_add(&status->events));
	cod_each (use, report->budgets)
		cod_schema_copy(&cod_budget_use_schema, use, cod_list_add(&status->budgets));
	cod_each (alert, report->alerts)
		cod_schema_copy(&cod_alert_schema, alert, cod_list_add(&status->alerts));
	cod_schema_copy(&cod_delivery_report_schema, &report->mail, &status->mail);
	cod_schema_copy(&cod_delivery_report_schema, &report->webhook, &status->webhook);
	cod_each (job, report->lost_jobs)
		cod_schema_copy(&cod_lost_job_schema, job, cod_list_add(&status->lost_jobs));

	status->overview = (struct cod_overview){
		.usage = cod_schema_clone(&cod_usage_schema, report->usage),
		.stops_in_s = report->stops_in_s,
		.running_for_s = report->running_for_s,
		.generation = report->generation,
		.head_is_current = report->is_current,
		.scheduling_paused = report->scheduling_paused,
		.growth_paused = report->growth_paused,
	};
	cod_schema_copy(&cod_disk_report_schema, &report->disks, &status->disks);
	cod_schema_copy(&cod_patch_status_schema, &report->patches, &status->overview.patches);
}

void cod_overview_set_last_backup(struct cod_overview *overview, const char *id, int64_t created_s)
{
	cod_set_text(&overview->last_backup, id);
	overview->backup_age_s = (struct cod_optional){ id != NULL, id ? cod_seconds_since(created_s) : 0 };
}

static void copy_backup_report(const struct cod_backup_report *report, struct cod_status *status)
{
	if (cod_matches(report->last_id, COD_BACKUP_ID_PATTERN))
		cod_overview_set_last_backup(&status->overview, report->last_id, report->last_s);
	if (report->problem)
		cod_strings_add(&status->problems, report->problem);
}

void cod_status_merge(const struct cod_cluster *cluster, const struct cod_machines *machines,
                      const struct cod_head_status *report, struct cod_status *ret)
{
	static const struct cod_head_status silence;
	if (!report)
		report = &silence;

	*ret = (struct cod_status){
		.name = cod_copy(cluster->name),
		.id = cod_copy(cluster->token.id),
		.provider = cod_copy(cluster->spec->provider),
		.created = cod_copy(cluster->record.definition.created ?: ""),
		.head = merge_head(cod_machines_head(machines), report),
	};
	merge_nodes(machines, &report->nodes, &ret->nodes);
	copy_report(report, ret);
	copy_backup_report(&report->backups, ret);
	cod_set_text(&ret->damage, cluster->damage);

	ret->state = condition_of(cluster, ret);
	cod_problems_add(cluster, ret);
}

/* An ordinary user has no credentials for a cloud, and so knows only of the head that their invitation names. */
static bool list_machines(const struct cod_remote *remote, struct cod_machines *ret, struct cod_error *err)
{
	if (cod_rights_are_admins(remote->cluster))
		return cod_remote_list(remote, ret, err);

	cod_auto(cod_machine, head);
	if (!cod_remote_head(remote, &head, err))
		return err->kind == COD_ERROR_HEAD_DOWN;

	cod_machines_add(ret, &head);
	return true;
}

static bool ask_head(const struct cod_remote *remote, const struct cod_machine *head, struct cod_head_status *ret,
                     struct cod_error *err)
{
	if (cod_rights_are_admins(remote->cluster)) {
		if (cod_head_ask(remote, &cod_route_status, &(struct cod_status_request){ 0 }, ret, err))
			return true;
		if (err->kind != COD_ERROR_NOT_ADMIN)
			return false;
	}
	return cod_head_call_as_user(remote, head, &cod_route_public_status, NULL, ret, err);
}

bool cod_status_read(const struct cod_remote *remote, struct cod_status *ret, struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!list_machines(remote, &machines, err))
		return false;

	cod_auto(cod_head_status, report);
	if (cod_has_running_head(&machines) && !ask_head(remote, cod_machines_head(&machines), &report, err)) {
		if (err->kind == COD_ERROR_INTERRUPTED)
			return false;
		cod_set_text(&report.error, err->message);
	}

	cod_status_merge(remote->cluster, &machines, &report, ret);
	return true;
}

static bool read_in_step(const struct cod_remote *remote, struct cod_status *ret, struct cod_error *err)
{
	if (!cod_status_read(remote, ret, err))
		return false;

	/* Whether anything is missing depends on the spec, which another admin may have changed. */
	const struct cod_definition *copy = &remote->cluster->record.definition;
	bool is_in_step = cod_definition_is_on_head(copy) && ret->overview.generation == copy->generation;
	if (is_in_step)
		cod_sync_for_keys(remote);
	if (is_in_step || !ret->overview.head_is_current || !cod_sync_if_possible(remote))
		return true;

	cod_status_clear(ret);
	return cod_status_read(remote, ret, err);
}

/* The provider knows of every backup. For a user who may not ask it, what the head has last seen stands. */
static void find_last_backup(const struct cod_remote *remote, struct cod_overview *overview)
{
	cod_cleanup(cod_backups_clear) struct cod_backups own = { 0 };
	if (!cod_backups_list_own(remote->provider->groups->backups, remote->cluster, &own, &(struct cod_error){ 0 }))
		return;

	const struct cod_backup *newest = cod_backups_newest(&own, false);
	cod_overview_set_last_backup(overview, newest ? newest->id : NULL, newest ? newest->created_s : 0);
}

bool cod_status_of(const struct cod_target *target, struct cod_status *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	struct cod_target for_anyone = *target;
	for_anyone.admits_any_user = true;
	if (!cod_remote_open_even_damaged(&for_anyone, false, &remote, err))
		return false;
	if (!read_in_step(&remote, ret, err))
		return false;

	if (cod_rights_are_admins(remote.cluster))
		find_last_backup(&remote, &ret->overview);
	return cod_check_interrupt(err);
}

bool cod_status_find_node(const struct cod_remote *remote, const char *wanted, struct cod_node_status *ret,
                          struct cod_error *err)
{
	cod_auto(cod_status, status);
	if (!cod_status_read(remote, &status, err))
		return false;

	/* A name counts for more than an instance id. */
	const struct cod_node_status *found = NULL;
	cod_each (node, status.nodes) {
		if (cod_equal(node->name, wanted)) {
			found = node;
			break;
		}
		if (cod_equal(node->instance, wanted))
			found = node;
	}
	if (!found)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "cluster %s has no node '%.80s'; 'cod status' lists them",
		                remote->cluster->name, wanted);

	cod_schema_copy(&cod_node_status_schema, found, ret);
	return true;
}
