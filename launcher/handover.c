#include "launcher/handover.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "cluster/site.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "launcher/stock.h"

#define APPLY_TIMEOUT_MS COD_HOUR

static bool send_spec(const struct cod_remote *remote, const json_t *spec, const char *flag, struct cod_error *err)
{
	json_auto_t *head = NULL, *lean = cod_node_config_spec(spec);
	cod_autofree char *text = cod_json_dump(lean);
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_autoclose int input = -1;
	return cod_remote_head(remote, &head, err) &&
	       cod_remote_command(remote, head, "root", COD_ARGV("cod-firstboot", "apply", flag), &argv, err) &&
	       cod_process_input(text, &input, err) &&
	       cod_process_run(&(struct cod_command){ .argv = cod_strings_argv(&argv),
	                                              .input = input,
	                                              .speaks_for_itself = true,
	                                              .timeout_ms = APPLY_TIMEOUT_MS },
	                       NULL, err);
}

bool cod_try_spec(const struct cod_remote *remote, const json_t *spec, struct cod_error *err)
{
	return send_spec(remote, spec, "--try", err);
}

static bool lacks_uids(const json_t *spec)
{
	cod_json_each (user, json_object_get(spec, "users"))
		if (!json_object_get(user, "uid"))
			return true;
	return false;
}

static void copy_uids(const json_t *from, json_t *spec)
{
	cod_json_each (user, json_object_get(spec, "users")) {
		const json_t *theirs =
			cod_json_find(json_object_get(from, "users"), "name", cod_json_text(user, "name"));
		json_object_set(user, "uid", json_object_get(theirs, "uid"));
	}
	json_object_set(spec, COD_FORMER_USERS, json_object_get(from, COD_FORMER_USERS));
}

static bool copy_uids_from_head(const struct cod_remote *remote, struct cod_error *err)
{
	json_auto_t *head = NULL, *config = NULL;
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_autofree char *output = NULL;
	if (!cod_remote_head(remote, &head, err) ||
	    !cod_remote_command(remote, head, "root", COD_ARGV("cat", COD_HEAD_CONFIG_PATH), &argv, err))
		return false;
	if (!cod_process_run(&(struct cod_command){ .argv = cod_strings_argv(&argv) }, &output, err))
		return false;
	/* The admin's shell may have printed something first. */
	const char *text = strstr(output, "{\n") ?: output;
	if (!cod_json_parse(text, strlen(text), &config, err))
		return cod_fail(err, COD_ERROR_MALFORMED, COD_HEAD_CONFIG_PATH " is not JSON");

	copy_uids(json_object_get(config, "spec"), remote->cluster->spec);
	return true;
}

/* A command that only reads does not wait for the lock, and leaves a record that another has changed meanwhile. */
static void save_if_free(const struct cod_cluster *cluster, const json_t *as_read)
{
	cod_autocluster struct cod_cluster *fresh = NULL;
	cod_autoclose int lock = -1;
	struct cod_error err;
	cod_autofree char *itself = cod_cluster_path(cluster, ".");
	if (!cod_file_lock(itself, "the record", 0, &lock, &err))
		return;
	if (cod_cluster_open(cluster->name, false, &fresh, &err) && json_equal(fresh->record, as_read))
		cod_cluster_save(cluster, &err);
}

void cod_learn_uids(const struct cod_remote *remote)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!lacks_uids(cluster->spec) || cod_equal(cod_json_text(cluster->record, "state"), "stopped"))
		return;
	json_auto_t *as_read = json_deep_copy(cluster->record);
	struct cod_error err;
	if (!copy_uids_from_head(remote, &err))
		return;
	if (cluster->lock < 0)
		save_if_free(cluster, as_read);
	else
		cod_cluster_save(cluster, &err);
}

bool cod_hand_over_spec(const struct cod_remote *remote, const json_t *spec, bool users_only, struct cod_error *err)
{
	if (!send_spec(remote, spec, users_only ? "--users-only" : NULL, err))
		return false;
	const json_t *own = remote->cluster->spec;
	if (!lacks_uids(own) && json_object_size(json_object_get(own, COD_FORMER_USERS)) == 0)
		return true;
	return copy_uids_from_head(remote, err) || cod_fail_within(err, "cannot learn the users' uids from the head");
}

bool cod_mend_head(const struct cod_remote *remote, const json_t *spec, struct cod_error *err)
{
	return send_spec(remote, spec, "--mend", err);
}

static bool send_first_spec(const struct cod_remote *remote, struct cod_error *err)
{
	return send_spec(remote, remote->cluster->spec, "--if-awaited", err);
}

/* Until the head has booted far enough to take @what. */
static bool keep_sending(const struct cod_remote *remote, const char *what,
                         bool (*send)(const struct cod_remote *remote, struct cod_error *err), struct cod_error *err)
{
	const json_t *spec = remote->cluster->spec;
	struct cod_backoff backoff = { 20, 2 * COD_SECOND };
	int64_t console_read_at = 0;
	int64_t deadline = cod_now_ms() + (cod_json_integer(spec, "timeout") * COD_SECOND
	                                           ?: remote->provider->boot_timeout_ms +
	                                                      cod_site_boot_allowance_s(spec) * COD_SECOND);
	while (!send(remote, err)) {
		if (err->kind == COD_ERROR_INTERRUPTED || cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_check_interrupt(err) && cod_fail_within(err, "cannot hand the head %s", what);
		if (!cod_stock_check_console(remote, json_object_get(remote->cluster->record, "head"), &console_read_at,
		                             err))
			return false;
		cod_progress("Waiting for the head, to hand it %s", what);
	}
	return true;
}

bool cod_hand_over_first_spec(const struct cod_remote *remote, struct cod_error *err)
{
	const json_t *spec = remote->cluster->spec;
	bool awaits_package = json_object_get(spec, "stock") && !json_object_get(spec, "package-url");
	return (!awaits_package || keep_sending(remote, "cod's package", cod_stock_send_package, err)) &&
	       (!cod_spec_travels_apart(remote->cluster) ||
	        keep_sending(remote, "its users and files", send_first_spec, err));
}
