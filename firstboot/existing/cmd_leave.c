/* cod-firstboot leave: undoes init or join. */
#include "cluster/protocol.h"
#include "common/process.h"
#include "common/progress.h"
#include "firstboot/commands.h"
#include "firstboot/existing/adoption.h"
#include "system/undo_log.h"
#include "firstboot/jobs.h"

#define TIDYING_MS 3000 /* a step outlives its job by a moment */

/* Whether it has nodes or jobs. One that cannot say is taken to. */
static bool head_is_in_use(void)
{
	cod_autofree char *text = NULL, *jobs = NULL;
	struct cod_error err;
	if (!cod_process_run(&(struct cod_command){ .argv = COD_ARGV("cod-head", "status") }, &text, &err))
		return true;
	json_auto_t *status = json_loads(text, 0, NULL);
	return !cod_json_flag(status, "slurm_answers") || json_array_size(json_object_get(status, "nodes")) > 0 ||
	       !cod_process_run(&(struct cod_command){ .argv = COD_ARGV("squeue", "--all", "--noheader") }, &jobs,
	                        &err) ||
	       *cod_trim(jobs);
}

/* NULL if nothing is lost. */
static const char *consequence(const json_t *seed)
{
	if (!seed)
		return NULL;
	if (!cod_equal(cod_json_text(seed, "role"), "head")) {
		cod_jobs_await(TIDYING_MS);
		return cod_jobs_exist() ? "The jobs that run here end, and batch jobs are requeued" : NULL;
	}
	if (cod_json_flag(json_object_get(seed, "spec"), "accounting"))
		return "This ends the cluster, with its queue and its accounting records";
	return head_is_in_use() ? "This ends the cluster, with its queue" : NULL;
}

static bool leave(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_cleanup(cod_adoption_end) struct cod_adoption adoption;
	if (!cod_adoption_begin(arguments, &adoption, err))
		return false;
	if (!cod_undo_log_exists()) {
		cod_note("This machine is in no cluster.");
		return true;
	}
	const char *loss = consequence(adoption.seed);
	if (cod_flag_given(arguments, "dry-run")) {
		cod_note("%s. This machine's files would be put back as they were.", loss ?: "No job would end");
		return true;
	}
	if ((loss && !cod_confirm(cod_flag_given(arguments, "yes"), loss, err)) || !cod_adoption_undo(err))
		return false;
	cod_note("This machine has left the cluster, and its files are as they were.");
	return true;
}

const struct cod_verb cod_firstboot_leave_verb = {
	.name = "leave",
	.summary = "Take this machine out of its cluster, and put back what init or join changed",
	.examples = "  sudo cod-firstboot leave\n",
	.flags = COD_FLAGS({ .name = "dry-run", .help = "only say what would be lost" }, COD_FLAG_YES),
	.run = leave,
};
