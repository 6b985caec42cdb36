#include "head/setup/hand_off.h"

#include "cluster/storage_api.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/net.h"
#include "head/setup/accounting_database.h"
#include "head/setup/directory.h"
#include "head/setup/follow_config.h"
#include "head/setup/saved_copy.h"
#include "head/setup/state_folder.h"
#include "head/setup/stop_timer.h"
#include "head/setup/storage.h"
#include "head/slurm/partitions.h"
#include "head/slurm/scontrol.h"
#include "system/setup_directory.h"

#include <poll.h>

#define SOCKET_PATH COD_MACHINE_RUN "/firstboot.sock"
#define MESSAGE_MAX (64 * COD_KIB)
#define REQUEST_PATIENCE_MS (5 * COD_SECOND)
#define LOCK_WAIT_MS (15 * COD_MINUTE)
/* A launcher shuts the head down within seconds, so after this long it is taken to have died. */
#define REMOVAL_PATIENCE_MS (2 * COD_MINUTE)
/* Going back to the copy after that would lose more than it saves. */
#define COPY_LIFE_MS COD_HOUR
#define LAUNCHES_MS COD_SECOND

bool cod_hand_off_ask(const struct cod_route *route, struct cod_error *err)
{
	cod_autoclose int connection = -1;
	if (!cod_net_unix_connect(SOCK_STREAM, SOCKET_PATH, &connection, err))
		return cod_fail_within(err, "cod-firstboot is not running");
	if (!cod_net_send_packet(connection, route->name, -1))
		return cod_fail_errno(err, "cannot write to cod-firstboot: %m");

	cod_autofree char *envelope = NULL;
	if (!cod_net_receive_text(connection, MESSAGE_MAX, route->timeout_ms, &envelope))
		return cod_fail_errno(err, "cod-firstboot has not answered: %m; see 'cod logs'");
	return cod_envelope_open(envelope, NULL, NULL, err);
}

bool cod_hand_off_listen(struct cod_hand_off *self, struct cod_error *err)
{
	return cod_net_unix_listen(SOCK_STREAM, SOCKET_PATH, &self->listener, err);
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

/* The route that is asked for within @timeout_ms, or NULL. */
static const struct cod_route *take_request(const struct cod_hand_off *self, int timeout_ms, int *ret_connection)
{
	if (!is_readable(self->listener, timeout_ms))
		return NULL;

	*ret_connection = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
	cod_autofree char *name = NULL;
	if (*ret_connection < 0 || !cod_net_receive_text(*ret_connection, MESSAGE_MAX, REQUEST_PATIENCE_MS, &name))
		return NULL;

	/* All that can be left to read is the end of a caller that has given up. */
	if (is_readable(*ret_connection, 0))
		return NULL;
	if (cod_equal(name, cod_route_follow_config.name))
		return &cod_route_follow_config;
	if (cod_equal(name, cod_route_follow_directory.name))
		return &cod_route_follow_directory;
	return cod_equal(name, cod_route_hand_off.name) ? &cod_route_hand_off : &cod_route_carry_on;
}

static void answer(int connection, bool has_succeeded, const struct cod_error *failure)
{
	if (!has_succeeded)
		cod_log("%s", failure->message);

	cod_autofree char *envelope =
		has_succeeded ? cod_envelope_of_reply(NULL, NULL) : cod_envelope_of_error(failure);
	if (connection >= 0)
		cod_net_send_packet(connection, envelope, -1);
}

/* slurmctld drops the launches that it has queued when it ends. The next cod-head lifts the pause. */
static void let_launches_finish(void)
{
	if (!cod_slurm_is_listening())
		return;

	struct cod_error err;
	if (!cod_partitions_pause(&err))
		cod_log("%s", err.message);
	cod_sleep(LAUNCHES_MS);
}

/* slurmctld serves on while the database is copied. It keeps what it has for slurmdbd, also from one start to the next.
 */
static bool stop_and_save(const struct cod_host *host, struct cod_error *err)
{
	cod_log("handing off to another head");
	if (host->platform.config.spec->accounting) {
		host->services->stop(COD_SLURMDBD);
		host->services->stop(COD_MARIADB);
	}
	if (!cod_stop_timer_pass_on(err))
		return false;
	if (!cod_saved_copy_begin(err))
		return false;

	let_launches_finish();
	host->services->stop(COD_HEAD);
	host->services->stop(COD_SLURMCTLD);
	return cod_saved_copy_finish(err);
}

static bool start_daemons(struct cod_host *host, struct cod_error *err)
{
	if (!host->services->start(COD_HEAD, NULL, err))
		return false;
	if (host->platform.config.spec->accounting && !cod_accounting_database_start(host, err))
		return false;
	if (!host->services->start(COD_SLURMCTLD, NULL, err))
		return false;
	return cod_slurm_await(err);
}

/* The copy goes first, since it must not be restored once Slurm has run on. */
static bool carry_on(const struct cod_hand_off_head *head, struct cod_error *err)
{
	cod_log("the hand-off is over, and this head stays in service");
	cod_stop_timer_take_back();
	if (cod_saved_copy_drop(err) && (!head->is_up || start_daemons(head->host, err)))
		return true;

	/* Without its report, the boot is run again. */
	unlink(COD_BOOT_REPORT_PATH);
	return false;
}

/* Gives the connection that asks to carry on, or -1 at the deadline or when firstboot is to end. */
static int await_removal(const struct cod_hand_off *self)
{
	for (int64_t deadline = cod_now_ms() + REMOVAL_PATIENCE_MS; cod_now_ms() < deadline && !cod_interrupted();) {
		cod_autoclose int connection = -1;
		const struct cod_route *route = take_request(self, 100, &connection);
		if (route == &cod_route_carry_on)
			return cod_take_fd(&connection);

		if (route) {
			answer(connection, true, NULL);
			deadline = cod_now_ms() + REMOVAL_PATIENCE_MS;
		}
	}
	return -1;
}

static void hand_off(const struct cod_hand_off *self, const struct cod_hand_off_head *head, int connection)
{
	/* A head that has never come up has nothing better to save than what it was left. */
	if (!self->copy_expires_at && cod_saved_copy_is_inherited()) {
		answer(connection, true, NULL);
		return;
	}

	struct cod_error err;
	cod_autoclose int lock = -1;
	if (!cod_file_lock(COD_MACHINE_STATE, "a change of settings", LOCK_WAIT_MS, &lock, &err)) {
		answer(connection, false, &err);
		return;
	}

	if (!cod_head_config_reload(head->host, &err)) {
		answer(connection, false, &err);
		return;
	}

	/* A file that a chore removes would fail the copy, and mail that it sends would go again after a rollback. */
	cod_chore_runner_stop(head->chores);

	struct cod_error later;
	if (!stop_and_save(head->host, &err)) {
		if (!cod_interrupted())
			answer(-1, carry_on(head, &later), &later);
		answer(connection, false, &err);
		return;
	}

	answer(connection, true, NULL);
	cod_autoclose int caller = await_removal(self);
	if (!cod_interrupted())
		answer(caller, carry_on(head, &later), &later);
}

static void expire_copy(struct cod_hand_off *self, const struct cod_hand_off_head *head)
{
	if (head->is_up && !self->copy_expires_at)
		self->copy_expires_at = cod_now_ms() + COPY_LIFE_MS;

	struct cod_error err;
	bool is_due = self->copy_expires_at && cod_now_ms() >= self->copy_expires_at;
	if (is_due && cod_saved_copy_is_inherited() && !cod_saved_copy_drop(&err))
		cod_log("%s", err.message);
}

void cod_hand_off_serve(struct cod_hand_off *self, const struct cod_hand_off_head *head)
{
	expire_copy(self, head);

	struct cod_error err;
	cod_autoclose int connection = -1;
	const struct cod_route *route = take_request(self, 0, &connection);
	if (route == &cod_route_hand_off)
		hand_off(self, head, connection);
	else if (route == &cod_route_follow_config)
		answer(connection, cod_follow_config_run(head->host, &err), &err);
	else if (route == &cod_route_follow_directory)
		answer(connection, cod_setup_directory_daemons(head->host, &err), &err);
	else if (route)
		answer(connection, cod_saved_copy_drop(&err), &err);
}
