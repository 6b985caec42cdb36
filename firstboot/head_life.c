/* The head's life: it boots until that succeeds, and then follows what changes around it. */
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "firstboot/head_boot.h"
#include "firstboot/life.h"
#include "head/setup/storage.h"
#include "head/setup/users.h"
#include "system/setup.h"
#include "system/state_volume.h"
#include "system/volumes.h"

#include <poll.h>

#define RETRY_MS COD_MINUTE
#define REPAIR_CHECK_MS COD_SECOND
#define INTERRUPT_CHECK_MS 200
#define JOB_ID_MARK_MS COD_MINUTE
#define ADDRESS_CHECK_MS (5 * COD_SECOND)

static void head_free(struct cod_head_boot *head)
{
	cod_chore_runner_stop(&head->chores);
	cod_closep(&head->hand_off.listener);
	cod_exports_free(&head->exports);
}

/* The lock keeps a change of the spec from coming in between, and whoever has it next sees how the attempt ended. */
static bool come_up(struct cod_boot *boot, struct cod_error *err)
{
	bool is_up = cod_boot_run(boot, cod_head_boot_steps, COD_STAGE_SETUP, err);
	if (is_up)
		cod_boot_complete(boot);

	cod_closep(&boot->head->spec_lock);
	return is_up;
}

/* Sleeps until the roster changes or a hand-off is asked for, and carries that out. */
static void pause_for(struct cod_boot *boot, int64_t timeout_ms, bool is_up)
{
	struct pollfd watches[] = { { .fd = is_up ? boot->head->exports.watch : -1, .events = POLLIN },
		                    { .fd = boot->head->hand_off.listener, .events = POLLIN } };
	for (int64_t deadline = cod_now_ms() + timeout_ms; cod_now_ms() < deadline && !cod_interrupted();)
		if (poll(watches, COD_COUNT(watches), INTERRUPT_CHECK_MS) > 0)
			break;

	if (boot->head->has_storage && boot->head->has_identity && !cod_interrupted())
		cod_hand_off_serve(&boot->head->hand_off,
		                   &(struct cod_hand_off_head){ &boot->host, &boot->head->chores, is_up });
}

/* A repair of the spec removes the report of the failure. */
static void await_retry(struct cod_boot *boot)
{
	int64_t deadline = cod_now_ms() + RETRY_MS;
	do
		pause_for(boot, REPAIR_CHECK_MS, false);
	while (!cod_interrupted() && cod_now_ms() < deadline && cod_file_exists(COD_BOOT_REPORT_PATH));
}

static void follow_members(struct cod_boot *boot)
{
	struct cod_error err;
	if (cod_head_boot_serves_nfs(boot) &&
	    !cod_exports_follow(&boot->head->exports, boot->host.platform.config.spec, &err))
		cod_log("%s", err.message);
}

/* A full volume is said once in a while, and not at every round. */
static void keep_room(const struct cod_boot *boot, int64_t *next_at)
{
	if (boot->host.kind != COD_MACHINE_VM || !boot->head->has_storage || cod_now_ms() < *next_at)
		return;

	struct cod_error err;
	if (!cod_setup_follow_home_size(&boot->host, &boot->head->home_sectors, &err))
		cod_log("%s", err.message);
	if (cod_state_volume_keep_room(&err))
		return;
	cod_log("%s", err.message);
	*next_at = cod_now_ms() + RETRY_MS;
}

static void follow_own_address(struct cod_boot *boot)
{
	char current[INET_ADDRSTRLEN];
	struct cod_error err;
	if (!cod_net_own_address(current, &err) || strcmp(current, boot->head->address) == 0)
		return;

	cod_log("the head's address is now %s", current);
	if (cod_setup_names(&boot->host, COD_HEAD_NAME, current, current, &err))
		memcpy(boot->head->address, current, sizeof(current));
	else
		cod_log("%s", err.message);
}

/* With accounting, only the users whom the database knows may submit jobs. */
static void follow_own_users(struct cod_boot *boot, struct timespec *followed)
{
	struct stat status;
	if (stat("/etc/passwd", &status) < 0 || memcmp(&status.st_mtim, followed, sizeof(*followed)) == 0)
		return;

	struct cod_error err;
	if (cod_head_boot_load_accounts(boot, &err))
		*followed = status.st_mtim;
	else
		cod_log("%s", err.message);
}

/* /home may be on a server that does not answer, so the mark is written by a process that can be given up. */
static void mark_job_ids(int64_t *marked_at)
{
	if (cod_now_ms() - *marked_at < JOB_ID_MARK_MS)
		return;

	*marked_at = cod_now_ms();
	struct cod_command command = { .argv = COD_ARGV("cod-head", "slurmctld", "running"),
		                       .timeout_ms = ADDRESS_CHECK_MS };
	cod_process_run(&command, NULL, &(struct cod_error){ 0 });
}

static void stay(struct cod_boot *boot, struct cod_error *err)
{
	int64_t marked_at = cod_now_ms();
	struct timespec users_followed = { 0 };
	int64_t room_due_at = 0;
	bool is_up = false;
	while (!cod_interrupted()) {
		/* A head that has failed stays on, so that the admin can see why. A repair starts the setup over. */
		if (!is_up || !cod_file_exists(COD_BOOT_REPORT_PATH))
			is_up = come_up(boot, err);
		if (!is_up) {
			await_retry(boot);
			continue;
		}

		follow_members(boot);
		cod_chore_runner_tend(&boot->head->chores);
		keep_room(boot, &room_due_at);
		pause_for(boot, ADDRESS_CHECK_MS, true);
		follow_own_address(boot);
		cod_head_users_finish_moves();
		if (cod_interrupted())
			return;

		if (boot->host.kind != COD_MACHINE_EXISTING)
			mark_job_ids(&marked_at);
		else if (boot->host.platform.config.spec->accounting)
			follow_own_users(boot, &users_followed);
	}
}

bool cod_live_as_head(struct cod_boot *boot, struct cod_error *err)
{
	cod_cleanup(head_free) struct cod_head_boot head = {
		.has_storage = cod_head_has_storage(&boot->host),
		.storage_lock = -1,
		.spec_lock = -1,
		.exports.watch = -1,
		.hand_off.listener = -1,
	};
	boot->head = &head;

	bool has_started = cod_boot_run(boot, cod_head_boot_steps, COD_STAGE_START, err);
	if (has_started)
		stay(boot, err);

	boot->head = NULL;
	return has_started;
}
