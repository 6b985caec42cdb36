#include "head/reconfigure.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/crypto.h"
#include "common/file.h"
#include "head/admin_call.h"
#include "head/slurm/config.h"
#include "head/slurm/partitions.h"
#include "head/slurm/scontrol.h"

#define LOADED_PATH COD_MACHINE_RUN "/slurm-files.loaded"
/* Longer than a second, since a slurmd's start is told in whole ones. */
#define LAUNCHES_MS 1100
#define CONTROLLER_PATIENCE_MS (5 * COD_MINUTE)
#define NODES_PATIENCE_MS COD_MINUTE
#define RENEWAL_MS (5 * COD_SECOND)

/* The head's hook counts, as it may write files of Slurm's. */
static void hash_files(const json_t *spec, bool real_machines, char ret_hash[COD_SHA256_HEX])
{
	cod_autofree char *text = cod_slurm_config(spec, real_machines);
	for (const char *const *key = COD_ARGV("slurm", "slurm-file", "head-hook"); *key; key++) {
		cod_autofree char *part = cod_json_dump(json_object_get(spec, *key) ?: json_null());
		cod_append(&text, "%s\n", part);
	}
	cod_json_each (group, json_object_get(spec, "groups")) {
		cod_autofree char *gres = cod_json_dump(json_object_get(group, "gres") ?: json_null());
		cod_append(&text, "%s\n", gres);
	}
	cod_sha256(text, strlen(text), ret_hash);
}

bool cod_reconfigure_note_loaded(const json_t *spec, bool real_machines, struct cod_error *err)
{
	char hash[COD_SHA256_HEX];
	hash_files(spec, real_machines, hash);
	return cod_file_put(LOADED_PATH, hash, 0600, err);
}

static bool is_loaded(const json_t *spec, bool real_machines)
{
	char hash[COD_SHA256_HEX];
	hash_files(spec, real_machines, hash);
	cod_autofree char *loaded = cod_file_text(LOADED_PATH);
	return cod_equal(loaded, hash) && !cod_partitions_have_changes();
}

static bool is_working(const json_t *node)
{
	return cod_matches(cod_json_text(node, "state"), "idle|busy|draining");
}

/* By instance: when the slurmd of each working node was started. */
static json_t *list_slurmd_starts(void)
{
	json_t *starts = json_object();
	json_auto_t *status = NULL;
	cod_admin_read_status(&status, &(struct cod_error){ 0 });
	cod_json_each (node, json_object_get(status, "nodes"))
		if (is_working(node) && cod_json_integer(node, "slurmd_started"))
			json_object_set(starts, cod_json_text(node, "instance"),
			                json_object_get(node, "slurmd_started"));
	return starts;
}

/* Sleeps a little, and keeps the partitions paused. */
static bool bide(struct cod_backoff *backoff, int64_t *renewed_at, struct cod_error *err)
{
	if (!cod_backoff_sleep(backoff))
		return cod_check_interrupt(err);
	if (cod_now_ms() - *renewed_at < RENEWAL_MS)
		return true;
	*renewed_at = cod_now_ms();
	return cod_partitions_renew_pause(err);
}

static bool await_controller(bool was_running, struct cod_error *err)
{
	struct cod_backoff backoff = { 20, 500 };
	for (int64_t deadline = cod_now_ms() + CONTROLLER_PATIENCE_MS, renewed_at = cod_now_ms();;) {
		json_auto_t *partitions = NULL;
		if (cod_slurm_is_listening() && cod_slurm_read_partitions(&partitions, err))
			return true;

		cod_autofree char *failure = was_running ? cod_file_text(COD_DAEMON_FAILURE_PATH) : NULL;
		if (failure)
			return cod_fail(err, COD_ERROR_FAILED, "%s", failure);
		if (cod_now_ms() >= deadline)
			return cod_fail(err, COD_ERROR_TIMEOUT, "slurmctld does not come back; see 'cod logs'");
		if (!bide(&backoff, &renewed_at, err))
			return false;
	}
}

/* Counts the nodes of @starts that are still on their way back. One that has been lost meanwhile is not waited for. */
static bool count_stragglers(const json_t *starts, size_t *ret, struct cod_error *err)
{
	json_auto_t *status = NULL;
	*ret = json_object_size(starts);
	if (!cod_admin_read_status(&status, err) || !cod_json_flag(status, "slurm_answers"))
		return true;

	*ret = 0;
	cod_json_each (node, json_object_get(status, "nodes")) {
		int64_t before = cod_json_integer(starts, cod_json_text(node, "instance"));
		int64_t now = cod_json_integer(node, "slurmd_started");
		if (!before || cod_equal(cod_json_text(node, "state"), "lost"))
			continue;
		/* Only a dying daemon is this change's doing. A hook or a mount fails in a phase, for an earlier one.
		 */
		const char *error = cod_json_text(node, "error");
		if (*error && !cod_after(error, "phase "))
			return cod_fail(err, COD_ERROR_FAILED, "%s failed: %s", cod_json_text(node, "name"), error);
		*ret += now == 0 || now == before;
	}
	return true;
}

/* A slurmd under systemd that cannot start on the new files runs on with the old ones, and so never comes back. */
static bool await_nodes(const json_t *starts, struct cod_error *err)
{
	struct cod_backoff backoff = { 50, COD_SECOND };
	size_t stragglers = json_object_size(starts);
	for (int64_t deadline = cod_now_ms() + NODES_PATIENCE_MS, renewed_at = cod_now_ms();
	     stragglers > 0 && cod_now_ms() < deadline;)
		if (!bide(&backoff, &renewed_at, err) || !count_stragglers(starts, &stragglers, err))
			return false;

	if (stragglers > 0 && stragglers == json_object_size(starts))
		return cod_fail(err, COD_ERROR_FAILED,
		                "no node's slurmd has started on the new configuration; see 'cod logs --node NODE'");
	return true;
}

/* slurmctld drops the launches that it has queued when it reconfigures, and then holds those jobs to be running. */
static bool reconfigure_paused(struct cod_error *err)
{
	json_auto_t *starts = list_slurmd_starts();
	if (!cod_partitions_pause(err))
		return false;
	if (json_object_size(starts) > 0)
		cod_sleep(LAUNCHES_MS);

	if (!cod_slurm_reconfigure(err) || !await_controller(true, err) || !cod_partitions_note_loaded(err))
		return false;
	return await_nodes(starts, err);
}

bool cod_reconfigure(const json_t *spec, bool real_machines, struct cod_error *err)
{
	if (is_loaded(spec, real_machines))
		return true;
	if (!cod_tree_remove(LOADED_PATH, err))
		return false;

	/* One that is being started again reads the files anyway, but may have begun before they were written. */
	if (!await_controller(false, err))
		return false;

	bool reconfigured = reconfigure_paused(err);
	struct cod_error resuming;
	if (!cod_partitions_end_pause(reconfigured ? err : &resuming) || !reconfigured)
		return false;
	return cod_reconfigure_note_loaded(spec, real_machines, err);
}
