#include "head/slurm/accounting_switch.h"

#include "common/clock.h"
#include "common/process.h"
#include "head/slurm/accounting.h"
#include "head/slurm/accounting_users.h"
#include "head/slurm/accountless_jobs.h"
#include "head/slurm/associations.h"
#include "head/slurm/saved_state.h"
#include "head/slurm/store.h"

#define MARK_PATH COD_SLURM_STORE "/switching-to-accounting"
#define IMPORT_TIMEOUT_MS (15 * COD_MINUTE)

bool cod_accounting_switch_begin(const struct cod_spec *spec, struct cod_error *err)
{
	if (!cod_file_store(MARK_PATH, "", 0, 0600, err))
		return false;

	if (!cod_accountless_jobs_expect(err))
		return false;

	/* slurmctld has made up an id for the cluster, and dies if the database tells it another. */
	if (!cod_tree_remove(COD_SLURMCTLD_STATE "/clustername", err))
		return false;

	return cod_accounting_configure(spec, err);
}

bool cod_accounting_switch_is_under_way(void)
{
	return cod_file_exists(MARK_PATH);
}

static bool add_cluster(const char *name, struct cod_error *err)
{
	cod_autofree char *known = NULL;
	struct cod_command list = { .argv = COD_ARGV("sacctmgr", "--noheader", "--parsable2", "show", "cluster", name,
		                                     "format=cluster") };
	if (!cod_process_run(&list, &known, err))
		return false;

	return *cod_trim(known) || cod_sacctmgr(COD_ARGV("add", "cluster", name), err);
}

bool cod_accounting_switch_prepare(const struct cod_spec *spec, struct cod_error *err)
{
	if (!add_cluster(spec->name, err))
		return false;

	/* Only slurmctld can tell the database that there are GPUs, so those caps follow afterwards. */
	cod_autospec struct cod_spec *uncapped = cod_spec_copy(spec);
	cod_each (user, uncapped->users)
		user->max_gpus = (struct cod_optional){ 0 };
	cod_each (account, uncapped->accounts)
		account->caps.max_gpus = account->user_caps.max_gpus = (struct cod_optional){ 0 };

	cod_auto(cod_accounting_state, state);
	cod_accounting_state_load(&state);
	if (!cod_accounting_users_follow(uncapped, &state, err))
		return false;

	return cod_accounting_state_store(&state, err);
}

bool cod_accounting_switch_finish(struct cod_error *err)
{
	struct cod_command import = { .argv = COD_ARGV("cod-firstboot", "import-job-log"),
		                      .speaks_for_itself = true,
		                      .timeout_ms = IMPORT_TIMEOUT_MS };
	if (!cod_process_run(&import, NULL, err))
		return false;

	return cod_tree_remove(MARK_PATH, err);
}
