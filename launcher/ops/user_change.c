#include "launcher/ops/user_change.h"

#include "cluster/admins.h"
#include "cluster/locks_api.h"
#include "cluster/outline.h"
#include "common/map.h"
#include "common/progress.h"
#include "launcher/ops/handover.h"
#include "launcher/ops/head_call.h"
#include "launcher/ops/readiness.h"
#include "launcher/ops/rollout.h"
#include "launcher/ops/sync.h"

#define NAMES_SHOWN_MAX 20

bool cod_user_change_open(const struct cod_target *target, bool lock, struct cod_remote *ret, struct cod_error *err)
{
	if (!cod_remote_open(target, lock, ret, err))
		return false;

	if (lock)
		return cod_sync(ret, err);

	/* An outline has only one user. */
	if (cod_definition_is_outline(&ret->cluster->record.definition))
		return cod_sync(ret, err);

	cod_sync_if_possible(ret);
	return true;
}

char *cod_user_names_text(const struct cod_strings *names)
{
	char *text = cod_copy("");
	for (size_t i = 0; i < names->count && i < NAMES_SHOWN_MAX; i++)
		cod_append_item(&text, i + 1 == names->count ? " and " : ", ", names->items[i]);
	if (names->count > NAMES_SHOWN_MAX)
		cod_append(&text, " and %zu more", names->count - NAMES_SHOWN_MAX);
	return text;
}

static void list_newly_locked(const struct cod_spec *earlier, const struct cod_spec *wanted, struct cod_strings *ret)
{
	cod_automap struct cod_map before = { 0 };
	cod_map_index(&before, earlier->users, name);
	cod_each (user, wanted->users) {
		const struct cod_user *was = cod_map_get(&before, user->name);
		if (was && !cod_user_is_locked(was) && cod_user_is_locked(user))
			cod_strings_add(ret, user->name);
	}
}

bool cod_user_change_explain_locks(const struct cod_spec *earlier, const struct cod_spec *wanted, char **explanation)
{
	cod_autostrings struct cod_strings locked = { 0 };
	list_newly_locked(earlier, wanted, &locked);
	if (locked.count == 0)
		return false;

	cod_autofree char *names = cod_user_names_text(&locked);
	cod_append(explanation,
	           "The lock ends the sessions of %s. Their running jobs are requeued and held, or cancelled if Slurm "
	           "cannot requeue them.\n",
	           names);
	return true;
}

static bool ask_about_running_jobs(const struct cod_remote *remote, const struct cod_strings *locked,
                                   const struct cod_asker *asker, struct cod_error *err)
{
	cod_auto(cod_running_jobs_reply, running);
	if (!cod_head_ask(remote, &cod_route_running_jobs, NULL, &running, err))
		return false;

	cod_automap struct cod_map is_locked = { 0 };
	cod_map_put_strings(&is_locked, locked);
	cod_autostrings struct cod_strings owners = { 0 };
	struct cod_running_jobs all = { 0 };
	cod_each (jobs, running.users) {
		if (!cod_map_get(&is_locked, jobs->user))
			continue;
		cod_strings_add(&owners, jobs->user);
		all.requeueable += jobs->requeueable;
		all.others += jobs->others;
	}
	if (owners.count == 0)
		return true;

	cod_autofree char *names = cod_user_names_text(&owners);
	cod_autofree char *question = cod_format("The lock ends the running jobs of %s:", names);
	if (all.requeueable > 0)
		cod_append(&question, " %lld will be requeued and held, to start afresh after an unlock%s",
		           (long long)all.requeueable, all.others > 0 ? ", and" : "");
	if (all.others > 0)
		cod_append(&question,
		           " %lld will be cancelled, as Slurm cannot requeue interactive or --no-requeue jobs",
		           (long long)all.others);
	return cod_ask(asker, question, err);
}

bool cod_user_change_follow_locks(const struct cod_remote *remote, struct cod_error *err)
{
	if (!cod_head_call(remote, &cod_route_follow_locks, NULL, NULL, err))
		return cod_fail_within(err, "the users have been changed, and the head keeps trying with their jobs");
	return true;
}

static bool await_nodes(const struct cod_remote *remote, struct cod_error *err)
{
	cod_auto(cod_status, status);
	if (!cod_status_read(remote, &status, err))
		return false;

	size_t busy;
	if (!cod_await_change(remote, &status, false, &busy, err))
		return cod_fail_within(err, "the change holds on the head, but not yet on every node");
	return true;
}

bool cod_user_change_hand_over(const struct cod_remote *remote, const struct cod_spec *earlier,
                               const struct cod_restated_user *restated, const struct cod_asker *asker,
                               struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!cod_admins_check_change(earlier, cluster->spec, cluster->record.user, err))
		return false;

	cod_autostrings struct cod_strings locked = { 0 };
	cod_autostrings struct cod_strings unlocked = { 0 };
	list_newly_locked(earlier, cluster->spec, &locked);
	list_newly_locked(cluster->spec, earlier, &unlocked);
	if (locked.count > 0 && !ask_about_running_jobs(remote, &locked, asker, err))
		return false;

	cod_rollout_keep_users(cluster);
	if (!cod_hand_over_users(remote, restated ?: &(struct cod_restated_user){ 0 }, err))
		return false;

	cod_autofree char *loss = cod_admins_describe_loss(earlier, cluster->spec);
	if (loss)
		cod_note("%s", cod_trim(loss));

	bool changes_locks = locked.count > 0 || unlocked.count > 0;
	if (changes_locks && !cod_user_change_follow_locks(remote, err))
		return false;
	return (!loss && !changes_locks) || await_nodes(remote, err);
}
