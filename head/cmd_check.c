#include "head/cmd_check.h"

#include "head/admin_call.h"
#include "head/slurm/scontrol.h"
#include "head/slurm/test_job.h"

static bool has_idle_node(const json_t *status, const char *group)
{
	cod_json_each (node, json_object_get(status, "nodes"))
		if (cod_equal(cod_json_text(node, "group"), group) && cod_equal(cod_json_text(node, "state"), "idle"))
			return true;
	return false;
}

static bool is_drained_by_script(const json_t *node)
{
	return cod_matches(cod_json_text(node, "reason"), "(Prolog|Epilog) error.*");
}

static bool check_none_drained(const json_t *before, struct cod_error *err)
{
	json_auto_t *after = NULL;
	if (!cod_admin_read_status(&after, err))
		return false;

	cod_json_each (node, json_object_get(after, "nodes")) {
		const char *name = cod_json_text(node, "name");
		if (is_drained_by_script(node) &&
		    !is_drained_by_script(cod_json_find(json_object_get(before, "nodes"), "name", name)))
			return cod_fail(
				err, COD_ERROR_FAILED,
				"a job cannot run in partition %s without draining its node: %s has the reason '%s'",
				cod_json_text(node, "group"), name, cod_json_text(node, "reason"));
	}
	return true;
}

static bool check(struct cod_arguments *arguments, struct cod_error *err)
{
	json_auto_t *status = NULL;
	if (!cod_admin_read_status(&status, err))
		return false;

	for (int i = 0; i < arguments->word_count; i++) {
		const char *group = arguments->words[i];
		if (!cod_slurm_test_partition(group, has_idle_node(status, group), err))
			return false;
	}
	return check_none_drained(status, err);
}

static bool release_held_jobs(struct cod_error *err)
{
	cod_cleanup(cod_jobs_free) struct cod_jobs jobs = { 0 };
	if (!cod_slurm_read_jobs(&jobs, err))
		return false;
	for (size_t i = 0; i < jobs.count; i++)
		if (jobs.items[i].state == COD_JOB_LAUNCH_FAILED && !cod_slurm_release(jobs.items[i].name, err))
			return false;
	return true;
}

static bool is_among_words(const struct cod_arguments *arguments, const char *word)
{
	for (int i = 0; i < arguments->word_count; i++)
		if (cod_equal(arguments->words[i], word))
			return true;
	return false;
}

static bool forgive(struct cod_arguments *arguments, struct cod_error *err)
{
	json_auto_t *status = NULL;
	bool found = false;
	if (!cod_admin_read_status(&status, err))
		return false;

	cod_json_each (node, json_object_get(status, "nodes")) {
		const char *name = cod_json_text(node, "name");
		if (!is_drained_by_script(node) || is_among_words(arguments, name))
			continue;
		if (!cod_slurm_set_state(name, "UNDRAIN", NULL, err))
			return false;
		found = true;
	}
	return !found || release_held_jobs(err);
}

const struct cod_verb cod_head_forgive_verb = {
	.name = "forgive",
	.usage = "[NODE]...",
	.summary = "Put back the nodes, but for those named, and the jobs that a failed prolog or epilog has taken out",
	.examples = "  cod-head forgive gpu-3\n",
	.max_words = INT32_MAX,
	.run = forgive,
};

const struct cod_verb cod_head_check_verb = {
	.name = "check",
	.usage = "GROUP...",
	.summary = "Try a job in each group's partition; it is run only where a node is idle",
	.examples = "  cod-head check compute gpu\n",
	.min_words = 1,
	.max_words = INT32_MAX,
	.run = check,
};
