#include "head/setup/accounting_database.h"

#include "cluster/protocol.h"
#include "cluster/site.h"
#include "common/clock.h"
#include "common/process.h"
#include "system/daemon_watch.h"

#define DATA "/var/lib/mysql"
#define DATA_APART COD_MACHINE_STATE "/mysql"
#define SOCKET_APART "/run/mysqld/cod.sock"
#define BEGUN COD_MACHINE_STATE "/database-begun"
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

/* Only what an interrupted run of this left is cleared away. */
static bool make_data(bool is_apart, struct cod_error *err)
{
	const char *data = is_apart ? DATA_APART : DATA;
	cod_autofree char *tables = cod_format("%s/mysql", data);
	if (!cod_file_exists(BEGUN) && cod_file_exists(tables))
		return true;
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "mariadb-install-db");
	if (is_apart)
		cod_strings_extend(&argv, apart);
	cod_strings_add(&argv, "--user=mysql", "--skip-test-db", "--skip-name-resolve");
	struct cod_command install = { .argv = cod_strings_argv(&argv), .timeout_ms = PATIENCE_MS };
	return cod_file_store(BEGUN, "", 0, 0600, err) && cod_folder_make(data, 0700, err) &&
	       cod_run(err, "find", data, "-mindepth", "1", "-delete") && cod_process_run(&install, NULL, err) &&
	       cod_tree_remove(BEGUN, err) && cod_run(err, "sync", "--file-system", COD_MACHINE_STATE);
}

static bool grant(struct cod_error *err)
{
	struct cod_backoff backoff = { 50, COD_SECOND };
	for (int64_t deadline = cod_now_ms() + PATIENCE_MS;
	     !cod_run(err, "mariadb", "--no-defaults", "--execute", grants);)
		if (!cod_daemon_watch_check(err) || cod_now_ms() >= deadline || !cod_backoff_sleep(&backoff))
			return cod_fail_within(err, "MariaDB does not come up");
	return true;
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

bool cod_database_start(struct cod_host *machine, struct cod_error *err)
{
	cod_autofree char *server = cod_process_find("mariadbd"), *daemon = cod_process_find("slurmdbd");
	cod_host_enter(machine, "accounting");
	if (!server || !daemon)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "the image has no MariaDB or slurmdbd; build it with --with accounting");
	if (machine->is_existing)
		setenv("MYSQL_UNIX_PORT", SOCKET_APART, 1); /* for the client and for slurmdbd */
	return make_data(machine->is_existing, err) &&
	       machine->services->start(COD_MARIADB, machine->is_existing ? apart : NULL, err) && grant(err) &&
	       machine->services->start(COD_SLURMDBD, NULL, err) && await_slurmdbd(err);
}
