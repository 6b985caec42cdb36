#include "head/api/status.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/map.h"
#include "head/alerts.h"
#include "head/api/daemon.h"
#include "head/budget_uses.h"
#include "head/chores/mail.h"
#include "head/chores/webhook.h"
#include "head/disks/report.h"
#include "head/head.h"
#include "head/roster/events.h"
#include "head/roster/usage.h"
#include "head/setup/definition.h"
#include "head/setup/patches.h"
#include "head/setup/stop_timer.h"
#include "head/slurm/controller.h"
#include "head/slurm/queue.h"

#define PASS_WAIT_MS (5 * COD_SECOND)
#define SETTLE_WAIT_MS (20 * COD_SECOND)

static const char *reason_of(const struct cod_member *member, const struct cod_slurm_node *slurm_node)
{
	if (*slurm_node->reason && (slurm_node->flags & COD_SLURM_NODE_CLOSED))
		return slurm_node->reason;
	if (cod_shape_falls_short(&member->shape, &slurm_node->shape))
		return "the machine is smaller than its Slurm node";
	return NULL;
}

static void describe_member(const struct cod_world *world, const struct cod_member *member, struct cod_node_status *ret)
{
	ret->name = cod_copy(member->name);
	ret->instance = cod_copy(member->instance);
	ret->address = cod_copy(member->address);
	ret->group = cod_copy(member->group);
	ret->state = cod_world_node_state(world, member);
	ret->has_jobs = cod_world_has_jobs(world, member);
	ret->cpus = cod_shape_cpus(&member->shape);
	ret->gpus = member->shape.gpus;
	ret->memory_mib = member->shape.memory_mib;
	ret->needs_drain = member->needs_drain;
	if (cod_health_is_bad(&member->health))
		ret->sickness = cod_copy(member->health.reason);

	const struct cod_slurm_node *slurm_node = cod_view_find(&world->view, member->name);
	if (!slurm_node)
		return;

	cod_set_text(&ret->reason, reason_of(member, slurm_node));
	ret->closed_by_admin = cod_slurm_node_closed_by_admin(slurm_node);
	ret->is_kept_out = cod_slurm_node_is_kept_out(slurm_node);
	ret->awaits_replacement = member->replacing && cod_slurm_node_is_sick(slurm_node) && !ret->has_jobs;
	if ((slurm_node->flags & COD_SLURM_NODE_STALE) && member->state == COD_MEMBER_ACTIVE && !ret->closed_by_admin &&
	    !(slurm_node->flags & COD_SLURM_NODE_PINNED))
		ret->needs_drain = true;
	ret->slurmd_started_s = (struct cod_optional){ true, slurm_node->slurmd_started_s };
}

/* It moves the members of @detail, which may be NULL, rather than copy them. */
static void take_detail(const struct cod_head *head, struct cod_member_detail *detail, struct cod_node_status *node)
{
	node->change_pending = !detail || !cod_equal(detail->report.setup_digest, head->setup.digest);
	if (!detail)
		return;

	node->host_key = cod_take(detail->host_key);
	node->error = cod_take(detail->report.error);
	node->hook_has_failed = cod_after(node->error ?: "", COD_HOOK_FAILURE);
	node->timings = detail->report.timings;
	detail->report.timings = (struct cod_named_numbers){ 0 };
	node->accounts = detail->report.accounts;
	detail->report.accounts = (struct cod_pairs){ 0 };
}

static bool describe_outcome(struct cod_head *head, const struct cod_outcome *outcome, struct cod_head_status *ret,
                             struct cod_error *err)
{
	struct cod_world world;
	if (!cod_outcome_world(outcome, head->config.spec, head->roster, &world, err))
		return false;

	cod_each (member, world.members)
		describe_member(&world, member, cod_list_add(&ret->nodes));
	cod_members_free(&world.members);

	ret->pass = outcome->pass;
	ret->slurm_answers = outcome->view.items;
	ret->settled = outcome->settled;
	ret->opening = outcome->opening;
	ret->scheduling_paused = outcome->paused;
	ret->error = *outcome->error ? cod_copy(outcome->error) : NULL;
	return true;
}

bool cod_head_api_describe_cluster(struct cod_head *head, struct cod_head_status *ret, struct cod_error *err)
{
	*ret = (struct cod_head_status){ .answered = true, .is_current = true };
	cod_cleanup(cod_member_details_free) struct cod_member_details details = { 0 };
	if (!cod_roster_details(head->roster, &details, err))
		return false;

	bool described = describe_outcome(head, cod_reconciler_hold(head->reconciler), ret, err);
	cod_reconciler_release(head->reconciler);
	if (!described)
		return false;

	cod_automap struct cod_map by_instance = { 0 };
	cod_map_index(&by_instance, details, instance);
	cod_each (node, ret->nodes)
		take_detail(head, cod_map_get(&by_instance, node->instance), node);

	ret->growth_paused = cod_instance_cache_is_paused(head->instance_cache);
	cod_instance_cache_describe(head->instance_cache, &ret->groups);
	return true;
}

static bool describe(struct cod_head *head, struct cod_head_status *ret, struct cod_error *err)
{
	if (!cod_head_api_describe_cluster(head, ret, err))
		return false;

	cod_controller_lost_jobs(&ret->lost_jobs);
	cod_head_meter(head);
	ret->usage = cod_usage_describe(head->roster);
	cod_events_recent(head->roster, &ret->events);
	return true;
}

static void answer_status(struct cod_call *call)
{
	struct cod_error err;
	cod_auto(cod_head_status, status);
	if (describe(call->head, &status, &err))
		cod_call_answer(call, &status);
	else
		cod_call_fail(call, &err);
}

static bool answer_if_due(struct cod_call *call, bool must_settle, bool out_of_time)
{
	const struct cod_outcome *outcome = cod_reconciler_hold(call->head->reconciler);
	bool is_due = outcome->pass >= call->awaited_pass && (outcome->settled || !must_settle);
	cod_reconciler_release(call->head->reconciler);
	if (!is_due && !out_of_time)
		return false;

	answer_status(call);
	return true;
}

static bool answer_after_pass(struct cod_call *call, bool out_of_time)
{
	return answer_if_due(call, false, out_of_time);
}

static bool answer_after_settled_pass(struct cod_call *call, bool out_of_time)
{
	return answer_if_due(call, true, out_of_time);
}

void cod_head_api_answer_when_settled(struct cod_call *call)
{
	call->awaited_pass = cod_reconciler_wake(call->head->reconciler);
	cod_call_hold(call, answer_after_settled_pass, SETTLE_WAIT_MS);
}

void cod_head_api_serve_status(struct cod_call *call)
{
	const struct cod_status_request *request = call->request;
	call->awaited_pass = request->pass;
	if (!call->awaited_pass)
		call->awaited_pass = cod_reconciler_wake(call->head->reconciler);
	cod_call_hold(call, answer_after_pass, PASS_WAIT_MS);
}

void cod_head_api_add_host_status(struct cod_head_status *status)
{
	cod_auto(cod_boot_report, boot);
	if (cod_boot_report_load(&boot, &(struct cod_error){ 0 }))
		status->boot = cod_schema_clone(&cod_boot_report_schema, &boot);

	status->daemon_failure = cod_file_text(COD_DAEMON_FAILURE_PATH);
	status->generation = cod_head_definition_generation();
	cod_disk_report_read(&status->disks);
	cod_patches_describe(&status->patches);
	cod_stop_timer_describe(&status->running_for_s, &status->stops_in_s);
	cod_budget_uses_read(&status->budgets);
	cod_alerts_standing(&status->alerts);
	cod_mail_describe(&status->mail);
	cod_webhook_describe(&status->webhook);
	cod_schema_load(&cod_backup_report_schema, COD_BACKUP_REPORT_PATH, &status->backups, &(struct cod_error){ 0 });
}

bool cod_head_api_run_status(const void *request, void *reply, struct cod_error *err)
{
	struct cod_head_status *status = reply;
	if (!cod_daemon_call(&cod_route_status, request, status, err))
		status->error = cod_copy(err->message);

	cod_head_api_add_host_status(status);
	return true;
}

bool cod_head_api_run_queue(const void *request, void *reply, struct cod_error *err)
{
	(void)request;
	struct cod_queue *queue = reply;
	return cod_slurm_has_jobs(NULL, &queue->has_jobs, err);
}
