#include "head/setup/accounting_database.h"

#include "cluster/protocol.h"
#include "cluster/slurm_settings.h"
#include "common/clock.h"
#include "common/process.h"
#include "head/setup/accounting_name.h"
#include "system/daemon_watch.h"

#define DATA_APART COD_MACHINE_STATE "/mysql"
#define SOCKET_APART "/run/mysqld/cod.sock"
#define SLURMDBD_PORT 6819
#define PATIENCE_MS (5 * COD_MINUTE)

/* slurmdbd dies if it has to create its database itself. */
static const char grants[] = "CREATE DATABASE IF NOT EXISTS " COD_ACCOUNTING_DATABASE ";"
			     "CREATE USER IF NOT EXISTS slurm@localhost IDENTIFIED VIA unix_socket;"
			     "GRANT ALL ON " COD_ACCOUNTING_DATABASE ".* TO slurm@localhost";

/* An existing machine may have a MariaDB of its own, so there cod's has its own data, socket and settings. */
static const char *const apart[] = { "--no-defaults",
	                             "--datadir=" DATA_APART,
	                             "--socket=" SOCKET_APART,
	                             "--skip-networking",
	                             "--innodb-buffer-pool-size=256M",
	                             "--innodb-log-file-size=64M",
	                             "--innodb-lock-wait-timeout=900",
	                             "--loose-innodb-snapshot-isolation=OFF",
	                             NULL };

static bool install(bool is_apart, struct cod_error *err)
{
	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "mariadb-install-db");
	if (is_apart)
		cod_strings_extend(&argv, apart);
	cod_strings_add(&argv, "--user=mysql", "--skip-test-db", "--skip-name-resolve");

	struct cod_command command = { .argv = cod_strings_argv(&argv), .timeout_ms = PATIENCE_MS };
	return cod_process_run(&command, NULL, err);
}

/* Only what an interrupted run of this left is cleared away. */
static bool make_data(bool is_apart, struct cod_error *err)
{
	const char *data = is_apart ? DATA_APART : COD_DATABASE_FOLDER;
	cod_autofree char *tables = cod_format("%s/mysql", data);
	if (!cod_file_exists(COD_DATABASE_BEGUN_PATH) && cod_file_exists(tables))
		return true;

	if (!cod_file_store(COD_DATABASE_BEGUN_PATH, "", 0, 0600, err))
		return false;

	if (!cod_folder_make(data, 0700, err))
		return false;

	if (!cod_run(err, "find", data, "-mindepth", "1", "-delete"))
		return false;

	if (!install(is_apart, err))
		return false;

	if (!cod_tree_remove(COD_DATABASE_BEGUN_PATH, err))
		return false;

	return cod_run(err, "sync", "--file-system", COD_MACHINE_STATE);
}

static bool grant(struct cod_error *err)
{
	struct cod_backoff backoff = { 50, COD_SECOND };
	int64_t deadline = cod_now_ms() + PATIENCE_MS;
	do {
		if (cod_run(err, "mariadb", "--no-defaults", "--execute", grants))
			return true;

		if (!cod_daemon_watch_check(err))
			break;
	} while (cod_now_ms() < deadline && cod_backoff_sleep(&backoff));
	return cod_fail_within(err, "MariaDB does not come up");
}

/* With no saved state, slurmctld gives up on a slurmdbd that is not there. */
static bool await_slurmdbd(struct cod_error *err)
{
	struct cod_backoff backoff = { 20, 200 };
	for (int64_t deadline = cod_now_ms() + PATIENCE_MS; !cod_net_port_is_open(SLURMDBD_PORT);) {
		if (!cod_daemon_watch_check(err))
			return false;
		if (cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_fail(err, COD_ERROR_TIMEOUT, "slurmdbd does not come up; see 'cod logs'");
	}
	return true;
}

bool cod_accounting_database_need(struct cod_error *err)
{
	cod_autofree char *server = cod_process_find("mariadbd");
	cod_autofree char *daemon = cod_process_find("slurmdbd");
	if (!server || !daemon)
		return cod_fail(err, COD_ERROR_NOT_FOUND,
		                "the image has no MariaDB or slurmdbd; build it with --with accounting");
	return true;
}

bool cod_accounting_database_start(struct cod_host *host, struct cod_error *err)
{
	if (!cod_accounting_database_need(err))
		return false;

	bool is_apart = host->kind == COD_MACHINE_EXISTING;
	if (is_apart)
		setenv("MYSQL_UNIX_PORT", SOCKET_APART, 1); /* for the client and for slurmdbd */

	if (!make_data(is_apart, err))
		return false;

	if (!host->services->start(COD_MARIADB, is_apart ? apart : NULL, err))
		return false;

	if (!grant(err))
		return false;

	if (!cod_accounting_name_cluster(host->platform.config.cluster, err))
		return false;

	if (!host->services->start(COD_SLURMDBD, NULL, err))
		return false;

	return await_slurmdbd(err);
}

bool cod_accounting_database_follow(struct cod_host *host, struct cod_error *err)
{
	bool is_running = cod_net_port_is_open(SLURMDBD_PORT);
	if (host->platform.config.spec->accounting)
		return is_running || cod_accounting_database_start(host, err);

	/* One that keeps dying has to be stopped too. */
	if (is_running || !cod_services_check(host->services, &(struct cod_error){ 0 })) {
		host->services->stop(COD_SLURMDBD);
		host->services->stop(COD_MARIADB);
	}
	return true;
}

static const char *const *client_environment(const struct cod_spec *spec)
{
	static const char *const for_apart[] = { "MYSQL_UNIX_PORT=" SOCKET_APART, NULL };
	return spec->derived.head_is_existing ? for_apart : NULL;
}

bool cod_accounting_database_query(const struct cod_spec *spec, const char *query, int output, struct cod_error *err)
{
	struct cod_command client = {
		.argv = COD_ARGV("mariadb", "--no-defaults", "--batch", "--quick", "--skip-column-names", "--execute",
		                 query, COD_ACCOUNTING_DATABASE),
		.environment = client_environment(spec),
		.output = output,
		.timeout_ms = PATIENCE_MS,
	};
	return cod_process_run(&client, NULL, err);
}

bool cod_accounting_database_execute(const struct cod_spec *spec, const char *statements, struct cod_error *err)
{
	cod_autoclose int input = -1;
	if (!cod_process_input(statements, &input, err))
		return false;

	struct cod_command client = {
		.argv = COD_ARGV("mariadb", "--no-defaults", COD_ACCOUNTING_DATABASE),
		.environment = client_environment(spec),
		.input = input,
		.timeout_ms = 2 * PATIENCE_MS,
	};
	return cod_process_run(&client, NULL, err);
}
