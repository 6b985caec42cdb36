#include "head/slurm/accountless_jobs.h"

#include "common/log.h"
#include "common/map.h"
#include "common/process.h"
#include "head/slurm/associations.h"
#include "head/slurm/store.h"

#define MARK_PATH COD_SLURM_STORE "/accountless-jobs"
#define JOBS_PER_CALL 500
/*
 * Slurm finds the association of a job that names no account, and then takes naming that one for no change. So the
 * job goes by way of this account, in which none can start.
 */
#define DETOUR "cod-detour"

/* The waiting jobs of one user. */
struct batch {
	char *user;
	struct cod_strings ids;
};

struct survey {
	struct {
		struct batch *items;
		size_t count;
	} batches;
	bool has_running_jobs;
};

static void survey_free(struct survey *self)
{
	cod_each (batch, self->batches) {
		free(batch->user);
		cod_strings_free(&batch->ids);
	}
	free(self->batches.items);
}

bool cod_accountless_jobs_expect(struct cod_error *err)
{
	return cod_file_store(MARK_PATH, "", 0, 0600, err);
}

bool cod_accountless_jobs_forget(struct cod_error *err)
{
	return cod_tree_remove(MARK_PATH, err);
}

bool cod_accountless_jobs_may_remain(void)
{
	return cod_file_exists(MARK_PATH);
}

/* squeue sorts by user, so a user's batch is the last one or a new one. */
static void add_job(struct survey *self, const char *user, const char *id)
{
	struct batch *last = self->batches.count ? &self->batches.items[self->batches.count - 1] : NULL;
	if (!last || !cod_equal(last->user, user) || last->ids.count == JOBS_PER_CALL) {
		last = cod_list_add(&self->batches);
		last->user = cod_copy(user);
	}
	cod_strings_add(&last->ids, id);
}

static bool look(const struct cod_associations *database, struct survey *ret, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	struct cod_command squeue = { .argv = COD_ARGV("squeue", "--all", "--noheader", "--sort=u",
		                                       "--format=%A %u %T %a") };
	if (!cod_process_run(&squeue, &jobs, err))
		return false;

	for (char *rest = jobs, *account; (account = strsep(&rest, "\n"));) {
		const char *id = strsep(&account, " ");
		const char *user = strsep(&account, " ");
		const char *state = strsep(&account, " ");
		/* A job of someone whom the database does not know waits until they have been added. */
		if (!account || !cod_associations_have(database, NULL, user))
			continue;
		if (!cod_equal(account, DETOUR) && cod_associations_have(database, account, user))
			continue;

		if (cod_equal(state, "PENDING"))
			add_job(ret, user, id);
		else
			ret->has_running_jobs = true;
	}
	return true;
}

static bool open_detour(const char *cluster, const struct survey *survey, struct cod_error *err)
{
	cod_autofree char *lines =
		cod_copy("Parent - 'root'\nAccount - '" DETOUR "':GrpJobs=0\nParent - '" DETOUR "'\n");
	cod_autostrings struct cod_strings users = { 0 };
	cod_each (batch, survey->batches)
		cod_strings_add_once(&users, batch->user);
	cod_each (user, users)
		cod_append(&lines, "User - '%s'\n", *user);
	return cod_associations_load(cluster, lines, err);
}

/* It fails for a job that has ended meanwhile, and for an array's running tasks. The next look shows what is left. */
static void move_jobs(const struct batch *batch, const char *account)
{
	cod_autofree char *ids = cod_strings_join(cod_strings_argv(&batch->ids), ",");
	cod_autofree char *jobs = cod_format("JobId=%s", ids);
	cod_autofree char *setting = cod_format("Account=%s", account);
	struct cod_error err;
	if (!cod_run(&err, "scontrol", "update", jobs, setting))
		cod_log("cannot move every job of %s to account %s yet: %s", batch->user, account, err.message);
}

static bool move_batches(const struct cod_spec *spec, const struct survey *survey, struct cod_error *err)
{
	if (!open_detour(spec->name, survey, err))
		return false;

	cod_each (batch, survey->batches) {
		const struct cod_user *user = cod_users_find(&spec->users, batch->user);
		move_jobs(batch, DETOUR);
		move_jobs(batch, user ? cod_user_default_account(user) : "root");
	}
	return true;
}

/* slurmdbd refuses this until it has heard that the jobs have left. */
static bool close_detour(void)
{
	struct cod_error err;
	return cod_sacctmgr(COD_ARGV("delete", "account", "where", "name=" DETOUR), &err);
}

bool cod_accountless_jobs_mend(const struct cod_spec *spec, struct cod_error *err)
{
	if (!cod_accountless_jobs_may_remain())
		return true;

	cod_cleanup(cod_associations_free) struct cod_associations database = { 0 };
	if (!cod_associations_read(spec->name, &database, err))
		return false;

	cod_cleanup(survey_free) struct survey survey = { 0 };
	if (!look(&database, &survey, err))
		return false;
	if (survey.batches.count > 0)
		return move_batches(spec, &survey, err);

	if (cod_associations_have(&database, DETOUR, NULL) && !close_detour())
		return true;
	return survey.has_running_jobs || cod_accountless_jobs_forget(err);
}
