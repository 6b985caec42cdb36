/* How the launcher hands the head a spec: the one that did not fit in its user-data, or a changed one. */
#include "cluster/protocol.h"
#include "cluster/spec.h"
#include "cluster/users.h"
#include "common/clock.h"
#include "common/process.h"
#include "discovery/host.h"
#include "firstboot/commands.h"
#include "system/undo_log.h"
#include "head/setup/users.h"
#include "system/setup.h"
#include "head/slurm/accounting.h"

#define LOCK_WAIT_MS (15 * COD_MINUTE)

static bool store(json_t *config, json_t *spec, struct cod_error *err)
{
	json_object_set(config, "spec", spec);
	json_object_del(config, COD_AWAITED_SPEC);
	return cod_json_store(COD_HEAD_CONFIG_PATH, config, 0600, err);
}

static bool receive(json_t *config, json_t *spec, struct cod_error *err)
{
	char hash[COD_SHA256_HEX];
	cod_spec_hash(spec, hash);
	if (!cod_equal(hash, cod_json_text(config, COD_AWAITED_SPEC)))
		return cod_fail(err, COD_ERROR_INVALID, "this is not the spec that the head's user-data names");
	return store(config, spec, err);
}

static bool has_jobs(const char *selector, bool *ret, struct cod_error *err)
{
	cod_autofree char *jobs = NULL;
	if (!cod_process_run(&(struct cod_command){ .argv = COD_ARGV("squeue", "--all", "--noheader", selector) },
	                     &jobs, err))
		return false;
	*ret = *cod_trim(jobs);
	return true;
}

/* Slurm would fail the jobs of a partition that is gone. */
static bool check_leavers(const json_t *old, const json_t *staying, struct cod_error *err)
{
	cod_json_each (item, old) {
		const char *name = cod_json_text(item, "name");
		cod_autofree char *selector = cod_format("--partition=%s", name);
		bool busy = false;
		if (!cod_json_find(staying, "name", name) && !has_jobs(selector, &busy, err))
			return false;
		if (busy)
			return cod_fail(
				err, COD_ERROR_BUSY,
				"partition %s has jobs; wait for them, or end them with: cod exec --root -- scancel %s",
				name, selector);
	}
	return true;
}

static bool check(const json_t *old, const json_t *spec, struct cod_error *err)
{
	return check_leavers(cod_spec_groups(old), cod_spec_groups(spec), err);
}

static bool tell_cod_head(const char *const *argv, int input, struct cod_error *err)
{
	return cod_process_run(
		&(struct cod_command){
			.argv = argv, .input = input, .speaks_for_itself = true, .timeout_ms = LOCK_WAIT_MS },
		NULL, err);
}

static bool try_slurm(const struct cod_host *machine, const json_t *spec, struct cod_error *err)
{
	cod_autofree char *text = cod_json_dump(spec);
	cod_autoclose int input = -1;
	return cod_process_input(text, &input, err) &&
	       tell_cod_head(COD_ARGV("cod-head", "configure", "--try", cod_host_slurm_flag(machine)), input, err);
}

static bool change_machine(struct cod_host *machine, const json_t *spec, struct cod_error *err)
{
	const json_t *old = machine->platform.config.spec, *mounts = json_object_get(spec, "mounts");
	cod_setup_unmount_others(json_object_get(old, "mounts"), mounts);
	return (!machine->is_existing || cod_undo_log_note_mounts(mounts, err)) &&
	       cod_setup_mounts_and_hook(machine, mounts, json_object_get(spec, "head-hook"),
	                                 cod_json_integer(spec, "hook-timeout"), err);
}

/* Users go last, since their sessions cannot be brought back. An existing machine has its own users. */
static bool change_site(struct cod_host *machine, json_t *wanted, bool users_only, struct cod_error *err)
{
	const json_t *old = machine->platform.config.spec;
	if (!machine->is_existing && !cod_head_users_admit(old, wanted, err))
		return false;
	if (!users_only && !change_machine(machine, wanted, err))
		return false;
	return machine->is_existing || cod_head_users_dismiss(old, wanted, err);
}

static bool change(struct cod_host *machine, json_t *spec, bool users_only, struct cod_error *err)
{
	struct cod_node_config *config = &machine->platform.config;
	json_auto_t *old = json_incref(config->spec);
	json_auto_t *wanted = users_only ? json_copy(old) : json_incref(spec);
	for (const char *const *key = COD_ARGV("users", COD_FORMER_USERS); users_only && *key; key++) {
		json_object_del(wanted, *key);
		json_object_set(wanted, *key, json_object_get(spec, *key));
	}
	if (!change_site(machine, wanted, users_only, err)) {
		if (!machine->is_existing)
			cod_setup_users(json_object_get(old, "users"), &(struct cod_error){ 0 });
		return false;
	}
	if (!cod_accounting_restate(json_object_get(spec, COD_RESTATED_USER), err))
		return false;
	/* Slurm has a new partition before cod-head makes records for it. */
	return store(config->json, wanted, err) &&
	       (users_only ||
	        tell_cod_head(COD_ARGV("cod-head", "configure", "--live", cod_host_slurm_flag(machine)), 0, err)) &&
	       tell_cod_head(COD_ARGV("cod-head", "reload"), 0, err);
}

/* Slurm is not up to be asked or told anything. The boot reads the spec again. */
static bool mend(struct cod_node_config *config, const json_t *spec, struct cod_error *err)
{
	json_auto_t *mended = cod_spec_with_head_setup(config->spec, spec);
	cod_setup_unmount_others(json_object_get(config->spec, "mounts"), json_object_get(mended, "mounts"));
	return store(config->json, mended, err) && cod_tree_remove(COD_BOOT_REPORT_PATH, err);
}

static bool check_boot(bool must_have_failed, struct cod_error *err)
{
	json_auto_t *report = NULL;
	cod_json_load(COD_BOOT_REPORT_PATH, COD_PROTOCOL_VERSION, &report, &(struct cod_error){ 0 });
	const char *failure = cod_json_text(report, "error");
	if (must_have_failed)
		return *failure || cod_file_exists(COD_DAEMON_FAILURE_PATH) ||
		       cod_fail(err, COD_ERROR_TRY_AGAIN, "the head's boot has not failed; run this again once it is ready");
	return !*failure || cod_fail(err, COD_ERROR_HEAD_DOWN, "the head's boot has failed, so mend that first: %s", failure);
}

static void machine_free(struct cod_host *machine)
{
	cod_platform_free(&machine->platform);
}

static bool apply(struct cod_arguments *arguments, struct cod_error *err)
{
	/* With no timings it reports no phases, which are the boot's. */
	cod_cleanup(machine_free) struct cod_host machine = { .is_real =
		                                                         cod_host_has_systemd() || cod_undo_log_exists(),
		                                                 .is_existing = cod_undo_log_exists() };
	struct cod_node_config *config = &machine.platform.config;
	json_auto_t *spec = NULL;
	cod_autoclose int lock = -1;
	if (!cod_spec_read_input(&spec, err) || !cod_node_config_load(COD_HEAD_CONFIG_PATH, config, err))
		return false;
	if (json_object_get(config->json, COD_AWAITED_SPEC))
		return receive(config->json, spec, err);
	if (cod_flag_given(arguments, "if-awaited"))
		return true;
	cod_node_config_free(config);
	if (!cod_spec_complete(spec, err) ||
	    !cod_file_lock(COD_MACHINE_STATE, "the head's boot, or another change", LOCK_WAIT_MS, &lock, err) ||
	    !cod_node_config_load(COD_HEAD_CONFIG_PATH, config, err) ||
	    !check_boot(cod_flag_given(arguments, "mend"), err))
		return false;
	if (cod_flag_given(arguments, "mend"))
		return mend(config, spec, err);
	if (!check(config->spec, spec, err))
		return false;
	if (!cod_flag_given(arguments, "try"))
		return change(&machine, spec, cod_flag_given(arguments, "users-only"), err);
	if (!machine.is_existing && !cod_head_users_check(config->spec, spec, err))
		return false;
	return try_slurm(&machine, spec, err);
}

const struct cod_verb cod_firstboot_apply_verb = {
	.name = "apply",
	.summary = "On the head, take the spec on standard input; the launcher runs this",
	.examples = "  cod-firstboot apply --try < spec.json\n",
	.flags =
		COD_FLAGS({ .name = "if-awaited", .help = "only if the head is waiting for its first one" },
	                  { .name = "mend",
	                    .help = "after a failed boot, take only its mounts, the head's hook and Slurm's settings" },
	                  { .name = "try", .help = "only find out whether it could" },
	                  { .name = "users-only", .help = "take only its users" }),
	.run = apply,
};
