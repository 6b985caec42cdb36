#include "head/setup/inheritance.h"

#include "cluster/section_secrets.h"
#include "cluster/slurm_settings.h"
#include "cluster/stock.h"
#include "common/log.h"
#include "common/process.h"
#include "head/roster/rebuild.h"
#include "head/setup/accounting_database.h"
#include "head/setup/definition.h"
#include "head/setup/exports.h"
#include "head/setup/state_folder.h"
#include "head/slurm/accounting_state.h"
#include "head/slurm/earlier_queue.h"
#include "head/slurm/gpu_files.h"
#include "head/slurm/locked_scrontabs.h"
#include "head/slurm/partitions.h"
#include "head/slurm/saved_state.h"
#include "head/slurm/store.h"
#include "system/used_ids.h"

#define EARLIER_CHANGE_LOG_PATH COD_MACHINE_STATE "/earlier-changes.log"
#define EARLIER_SCRONTABS_FOLDER COD_MACHINE_STATE "/earlier-scrontabs"

/* Whatever else is among cod's files goes, so that one which is added later is not passed on by accident. */
static const char *const history[] = {
	COD_ACCOUNTING_STATE_PATH, COD_DATABASE_BEGUN_PATH, COD_EARLIER_DEFINITION_PATH,
	COD_JOB_LOG_FOLDER,        COD_OWN_NAMES_FOLDER,    COD_ROSTER_FOLDER,
	COD_SLURM_STORE,           COD_STOCK_PACKAGE_PATH,  COD_UNHELD_QUEUE_PATH,
	COD_USED_IDS_PATH,         EARLIER_CHANGE_LOG_PATH, EARLIER_SCRONTABS_FOLDER,
};

static bool is_history(const char *path)
{
	for (size_t i = 0; i < COD_COUNT(history); i++)
		if (cod_equal(path, history[i]))
			return true;
	return false;
}

/* A cluster whose launch failed before it had a definition passes on the one that it was left. */
static bool keep_definition(struct cod_error *err)
{
	cod_autodefinition struct cod_definition *definition = NULL;
	if (!cod_head_definition_read(COD_DEFINITION_PATH, &definition, err))
		return cod_fail_within(err, "the state that came with the home");
	if (!definition)
		return true;

	struct cod_definition harmless = *definition;
	harmless.token = NULL;
	harmless.update = NULL;
	harmless.spec_before_update = NULL;
	harmless.upgrade = NULL;
	cod_set_text(&harmless.spec->password_hash, NULL);
	cod_section_secrets_hide(harmless.spec);
	if (!cod_head_definition_write(COD_EARLIER_DEFINITION_PATH, &harmless, err))
		return false;

	if (!cod_file_exists(COD_CHANGE_LOG_PATH))
		return true;
	return cod_file_move(COD_CHANGE_LOG_PATH, EARLIER_CHANGE_LOG_PATH, err);
}

/* Slurm has no copy of these. They are moved, since an unlock in this cluster is not to start them. */
static bool keep_locked_scrontabs(struct cod_error *err)
{
	cod_autostrings struct cod_strings users = { 0 };
	cod_folder_list(COD_LOCKS_FOLDER, &users);
	if (users.count > 0 && !cod_folder_make(EARLIER_SCRONTABS_FOLDER, 0700, err))
		return false;

	cod_each (user, users) {
		cod_autofree char *from = cod_format(COD_LOCKS_FOLDER "/%s", *user);
		cod_autofree char *to = cod_format(EARLIER_SCRONTABS_FOLDER "/%s", *user);
		if (!cod_file_move(from, to, err))
			return false;
	}
	return true;
}

static bool remove_all_but_history(const char *folder, struct cod_error *err)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(folder, &names);
	cod_each (name, names) {
		cod_autofree char *path = cod_format("%s/%s", folder, *name);
		if (!is_history(path) && !cod_tree_remove(path, err))
			return false;
	}
	return true;
}

/* Of such a file there is the stored one, and the copy that is in use. */
static bool remove_single_file(const char *path, struct cod_error *err)
{
	cod_autofree char *stored = cod_state_folder_path(COD_CURRENT_STATE, path);
	if (!cod_tree_remove(stored, err))
		return false;
	return cod_tree_remove(path, err);
}

static bool forget_machines(struct cod_error *err)
{
	if (!remove_single_file(COD_MUNGE_KEY_PATH, err))
		return false;
	if (!remove_single_file(COD_EXPORTS_PATH, err))
		return false;
	if (!remove_all_but_history(COD_NFS_CLIENTS_FOLDER, err))
		return false;

	if (!cod_file_exists(COD_ROSTER_FOLDER))
		return true;
	if (!cod_roster_keep_only_usage(COD_ROSTER_PATH, err))
		return false;
	return cod_slurm_give_path(COD_ROSTER_PATH, err);
}

static bool ready_queue(const char *name, struct cod_error *err)
{
	if (!cod_saved_state_pass_to(name, err))
		return false;
	if (!cod_file_exists(COD_SLURM_STORE))
		return true;

	if (!cod_partitions_keep_only_names(err))
		return false;
	return cod_file_store(COD_UNHELD_QUEUE_PATH, "", 0, 0600, err);
}

bool cod_inherit_state(const char *name, struct cod_error *err)
{
	if (!cod_state_folder_is_mounted() || cod_file_exists(COD_HEAD_CONFIG_PATH))
		return cod_fail(err, COD_ERROR_INVALID, "there is no state here that an earlier cluster has left");

	cod_log("the storage holds an earlier cluster's state; keeping its history, and none of its keys");
	if (!keep_definition(err))
		return false;
	if (!keep_locked_scrontabs(err))
		return false;
	if (!remove_all_but_history(COD_MACHINE_STATE, err))
		return false;
	if (!forget_machines(err))
		return false;
	if (!ready_queue(name, err))
		return false;
	return cod_state_folder_flush(err);
}

bool cod_inherit_queue(struct cod_error *err)
{
	if (!cod_earlier_queue_hold(err))
		return cod_fail_within(err, "cannot hold the earlier cluster's jobs");
	return cod_tree_remove(COD_UNHELD_QUEUE_PATH, err);
}
