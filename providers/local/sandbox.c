#include "providers/local/sandbox.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/userns.h"
#include "providers/local/control.h"

#include <signal.h>
#include <sys/pidfd.h>

#define SHUTDOWN_TIMEOUT_MS (4 * COD_MINUTE)
#define CONSOLE_MAX COD_MIB

char *cod_sandbox_folder(const struct cod_cluster *cluster)
{
	return cod_cluster_path(cluster, "machines");
}

/* What the head shows to the supervisor. Only the head and the cluster's record hold its source. */
static void derive_key(const struct cod_cluster *cluster, char ret_key[COD_SHA256_HEX])
{
	cod_autofree char *source = cod_format(COD_SUPERVISOR "%s", cod_json_text(cluster->record, "tls_key"));
	cod_sha256(source, strlen(source), ret_key);
}

static bool call(const struct cod_cluster *cluster, json_t *request, json_t **ret_answer, struct cod_error *err)
{
	if (cluster->on_head) {
		char key[COD_SHA256_HEX];
		derive_key(cluster, key);
		return cod_control_call_from_head(key, request, ret_answer, err);
	}
	cod_autofree char *folder = cod_sandbox_folder(cluster);
	return cod_control_call(folder, request, ret_answer, NULL, err);
}

bool cod_sandbox_open(const struct cod_cluster *cluster, const char *image, struct cod_error *err)
{
	if (call(cluster, json_pack("{s:s}", "do", "list"), NULL, err))
		return true;
	cod_autofree char *folder = cod_sandbox_folder(cluster), *supervisor = cod_path_beside_program(COD_SUPERVISOR);
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_strings_add(&argv, supervisor, "run");
	cod_json_each (share, json_object_get(cluster->spec, "share"))
		cod_strings_add(&argv, "--share", json_string_value(share));
	if (cod_json_flag(cluster->spec, "outbound"))
		cod_strings_add(&argv, "--outbound");
	cod_strings_add(&argv, folder, image);
	return err->kind == COD_ERROR_NO_PROCESS &&
	       (image ? cod_userns_make_folder(folder, err) : cod_folder_make(folder, 0700, err)) &&
	       cod_process_run(&(struct cod_command){ .argv = cod_strings_argv(&argv),
	                                              .detached = true,
	                                              .speaks_for_itself = true },
	                       NULL, err);
}

json_t *cod_sandbox_node_config(const struct cod_provider *provider, const struct cod_cluster *cluster,
                                const char *group)
{
	const char *discovery = cod_provider_discovery(provider, cluster);
	return cod_node_config_make(cluster, group, discovery,
	                            cod_equal(discovery, "mdns") ? NULL : COD_LOCAL_HEAD_ADDRESS);
}

bool cod_sandbox_define(const struct cod_cluster *cluster, const char *group, json_t *machine, struct cod_error *err)
{
	cod_json_set_text(machine, "group", group);
	return call(cluster, json_pack("{s:s, s:o}", "do", "define", "machine", machine), NULL, err);
}

bool cod_sandbox_start_head(const struct cod_cluster *cluster, json_t *machine, struct cod_error *err)
{
	char key[COD_SHA256_HEX];
	derive_key(cluster, key);
	if (cod_spec_empowers_head(cluster->spec) &&
	    !call(cluster, json_pack("{s:s, s:s}", "do", "trust", "key", key), NULL, err)) {
		json_decref(machine);
		return false;
	}
	json_object_update_new(machine, json_pack("{s:s, s:s, s:b}", "instance", COD_HEAD_NAME, "address",
	                                          COD_LOCAL_HEAD_ADDRESS, "keep_disk", true));
	return call(cluster, json_pack("{s:s, s:o}", "do", "start", "machine", machine), NULL, err);
}

static enum cod_verdict check_namespaces(int64_t nodes, struct cod_error *detail)
{
	(void)nodes;
	return cod_check_conclude(cod_userns_check(detail), "allowed", detail);
}

const struct cod_check cod_sandbox_namespace_check = { "user namespaces", check_namespaces, false };

static bool list(const struct cod_cluster *cluster, json_t **ret_machines, struct cod_error *err)
{
	json_auto_t *answer = NULL;
	if (!call(cluster, json_pack("{s:s}", "do", "list"), &answer, err) && err->kind != COD_ERROR_NO_PROCESS)
		return false;
	*ret_machines = answer ? json_incref(json_object_get(answer, "machines")) : json_array();
	return true;
}

static bool grow(const struct cod_cluster *cluster, const char *group, int64_t size, struct cod_error *err)
{
	return call(cluster, json_pack("{s:s, s:s, s:I}", "do", "grow", "group", group, "size", (json_int_t)size), NULL,
	            err);
}

static bool remove_machines(const struct cod_cluster *cluster, const json_t *instances, struct cod_error *err)
{
	struct cod_backoff backoff = { 8, 500 };
	for (int64_t deadline = cod_now_ms() + SHUTDOWN_TIMEOUT_MS; cod_now_ms() < deadline;
	     cod_backoff_sleep(&backoff)) {
		json_auto_t *answer = NULL;
		if (!call(cluster, json_pack("{s:s, s:O}", "do", "remove", "instances", instances), &answer, err))
			return err->kind == COD_ERROR_NO_PROCESS;
		if (cod_json_integer(answer, "left") == 0)
			return true;
		if (!cod_check_interrupt(err))
			return false;
	}
	return cod_fail(err, COD_ERROR_TIMEOUT, "the machines do not shut down");
}

static bool halt(const struct cod_cluster *cluster, struct cod_error *err)
{
	return call(cluster, json_pack("{s:s}", "do", "halt"), NULL, err);
}

const struct cod_group_operations cod_sandbox_groups = {
	.list = list, .grow = grow, .remove = remove_machines, .halt = halt
};

/* The supervisor is PID 1 to every machine, so nothing outlives it. */
static bool end_supervisor(const struct cod_cluster *cluster, int signal_number, struct cod_error *err)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster);
	cod_autoclose int pidfd = -1;
	if (!cod_control_call(folder, json_pack("{s:s}", "do", "hold"), NULL, &pidfd, err))
		return err->kind == COD_ERROR_NO_PROCESS;
	if (pidfd_send_signal(pidfd, signal_number, NULL, 0) < 0 && errno != ESRCH)
		return cod_fail_errno(err, "cannot signal " COD_SUPERVISOR ": %m");
	return cod_process_ended(pidfd, SHUTDOWN_TIMEOUT_MS) ||
	       cod_fail(err, COD_ERROR_TIMEOUT, "the machines do not shut down; a suspended 'cod exec' can hold them up");
}

bool cod_sandbox_stop(struct cod_cluster *cluster, struct cod_error *err)
{
	return end_supervisor(cluster, SIGTERM, err);
}

bool cod_sandbox_destroy(struct cod_cluster *cluster, struct cod_error *err)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster);
	return end_supervisor(cluster, SIGKILL, err) && cod_userns_remove(folder, err);
}

bool cod_sandbox_console(const struct cod_cluster *cluster, const char *instance, char **ret_text,
                         struct cod_error *err)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster);
	cod_autofree char *path = cod_format("%s/" COD_CONSOLES_FOLDER "/%s", folder, instance);
	return cod_file_tail(path, CONSOLE_MAX, ret_text, err);
}

static void add_supervisor_command(const struct cod_cluster *cluster, const char *verb, struct cod_strings *argv)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster), *supervisor = cod_path_beside_program(COD_SUPERVISOR);
	cod_strings_add(argv, supervisor, verb, folder);
}

void cod_sandbox_enter(const struct cod_cluster *cluster, const char *instance, const char *user,
                       struct cod_strings *argv)
{
	add_supervisor_command(cluster, "enter", argv);
	cod_strings_add(argv, instance, user, "--");
}

void cod_sandbox_dial(const struct cod_cluster *cluster, const char *address, struct cod_strings *argv)
{
	add_supervisor_command(cluster, "dial", argv);
	cod_strings_add(argv, address);
	cod_strings_addf(argv, "%d", COD_SSH_PORT);
}
