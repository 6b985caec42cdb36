#include "launcher/ops/user_import.h"

#include "common/map.h"
#include "launcher/ops/user_change.h"

static bool read_settings(const struct cod_pairs *settings, const struct cod_spec *spec, struct cod_user *ret,
                          struct cod_error *err)
{
	for (const char *const *key = COD_ARGV("account", "projects", "expires"); *key; key++) {
		const char *value = cod_pairs_get(settings, *key);
		if (value && !cod_option_set(cod_user_option(*key), value, ret, err))
			return cod_fail_within(err, "--%s", *key);
	}

	/* Each of these would otherwise be reported for every row. */
	if (ret->accounts.count > 0 && !spec->accounting)
		return cod_fail_usage(err, "--account needs a cluster with accounting = yes");
	if (cod_user_has_expired(ret))
		return cod_fail_usage(err, "--expires: %s has passed, so every user would be locked", ret->expires);
	cod_each (project, ret->projects)
		if (!cod_projects_find(&spec->projects, *project))
			return cod_fail_usage(err,
			                      "--projects: the cluster has no project %s; add [project %s] to its file",
			                      *project, *project);
	return true;
}

static bool refuse_bad_rows(const struct cod_bad_rows *rows, struct cod_error *err)
{
	int64_t count = 0;
	for (size_t i = 0; i < rows->count; i++)
		count += i == 0 || rows->items[i].row != rows->items[i - 1].row;
	return cod_fail_usage(err, "the roster has %lld bad row%s, so nothing was changed", (long long)count,
	                      cod_plural(count));
}

static bool ask_about_known_users(const struct cod_import_request *request, const struct cod_import_plan *plan,
                                  struct cod_error *err)
{
	if (plan->in_question.count == 0)
		return true;

	cod_autofree char *names = cod_user_names_text(&plan->in_question);
	cod_autofree char *question = cod_format(
		"The cluster has or had %s already. The roster's people get those homes, or change their last "
		"days, so make sure that they are the same people",
		names);
	return cod_ask(request->asker, question, err);
}

static void note_uids(const struct cod_spec *spec, struct cod_import_plan *plan)
{
	cod_automap struct cod_map by_name = { 0 };
	cod_map_index(&by_name, spec->users, name);
	cod_each (step, plan->steps) {
		const struct cod_user *user = cod_map_get(&by_name, step->user.name);
		if (user)
			step->user.uid = user->uid;
	}
}

bool cod_import_users(const struct cod_import_request *request, struct cod_import_plan *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_user_change_open(&request->target, !request->is_dry_run, &remote, err))
		return false;

	struct cod_spec *spec = remote.cluster->spec;
	cod_auto(cod_user, for_all);
	if (!read_settings(&request->settings, spec, &for_all, err))
		return false;

	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec);
	cod_import_plan_make(request->roster, &for_all, spec, ret);
	if (request->show)
		request->show(ret);
	if (ret->bad_rows.count > 0)
		return refuse_bad_rows(&ret->bad_rows, err);
	if (!cod_spec_check(spec, err))
		return false;
	if (request->is_dry_run || cod_import_plan_count(ret, COD_IMPORT_KEEP) == ret->steps.count)
		return true;

	if (!ask_about_known_users(request, ret, err))
		return false;
	if (!cod_user_change_hand_over(&remote, earlier, NULL, request->asker, err))
		return false;

	note_uids(remote.cluster->spec, ret);
	return true;
}
