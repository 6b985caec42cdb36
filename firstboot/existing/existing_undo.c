/* Takes an existing machine out of its cluster, and puts back what cod changed. */
#include "common/process.h"
#include "common/progress.h"
#include "firstboot/existing/existing.h"
#include "firstboot/existing/own_daemon.h"
#include "firstboot/existing/slurm_daemons.h"
#include "firstboot/jobs.h"
#include "firstboot/registration.h"
#include "head/setup/exports.h"
#include "system/setup.h"
#include "system/undo_log.h"

static bool send_leave(struct cod_host *host, struct cod_error *err)
{
	cod_cleanup(cod_registration_free) struct cod_registration link = { 0 };
	if (!cod_registration_open(host, &link, err))
		return false;

	/* A machine that has no name has never joined. */
	if (!link.credential.name)
		return true;
	if (!cod_discovery_find_head(&host->platform, link.head, err))
		return false;

	link.single_attempt = true;
	struct cod_leave leave = { .is_for_good = true };
	if (cod_registration_call(&link, &cod_route_leave, &leave, NULL, err))
		return true;
	return err->kind == COD_ERROR_STALE;
}

/* This cannot fail, since a machine must be able to leave a head that no longer exists. */
static void tell_head(void)
{
	cod_cleanup(cod_host_free) struct cod_host host = { .kind = COD_MACHINE_EXISTING };
	struct cod_error err;
	if (!cod_node_config_load(COD_SEED_PATH, &host.platform.config, &err))
		return;
	if (host.platform.config.role == COD_ROLE_HEAD || send_leave(&host, &err))
		return;

	cod_autofree char *name = cod_host_name();
	cod_note("The head has not been told (%s). To have it forget this machine, run there: cod-head mark gone %s",
	         err.message, name);
}

static bool stop_work(struct cod_error *err)
{
	bool has_begun = cod_file_exists(COD_SEED_PATH);
	if (!cod_own_daemon_stop(err))
		return false;

	tell_head();
	if (has_begun)
		cod_jobs_kill();
	return cod_slurm_daemons_stop(err);
}

static bool restore_files(struct cod_strings *ret_running, struct cod_error *err)
{
	if (!cod_tree_remove(COD_SLURM_CONF_LINK, err))
		return false;
	if (!cod_setup_forget_names(err))
		return false;
	return cod_undo_log_restore(ret_running, err);
}

bool cod_existing_undo(struct cod_error *err)
{
	bool has_exported = cod_file_exists(COD_EXPORTS_PATH);
	if (!stop_work(err))
		return false;

	cod_autostrings struct cod_strings running = { 0 };
	if (!restore_files(&running, err))
		return false;
	if (has_exported && !cod_run(err, "exportfs", "-r"))
		return false;

	cod_edits_reload_daemons();
	if (!cod_slurm_daemons_resume(&running, err))
		cod_note("What ran here before has not all started again: %s", err->message);
	return cod_undo_log_close(err);
}
