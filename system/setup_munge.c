#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/process.h"
#include "system/setup.h"

#include <pwd.h>

#define MUNGE_SOCKET "/run/munge/munge.socket.2"
#define START_TIMEOUT_MS COD_MINUTE

bool cod_setup_munge_answers(void)
{
	cod_autoclose int fd = -1;
	return cod_net_unix_connect(SOCK_STREAM, MUNGE_SOCKET, &fd, &(struct cod_error){ 0 });
}

bool cod_setup_munge(const struct cod_host *host, const struct cod_bytes *key, struct cod_error *err)
{
	const struct passwd *munge = getpwnam("munge");
	if (!munge)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "munge is not installed");
	uid_t uid = munge->pw_uid;
	gid_t gid = munge->pw_gid;

	/* munged reads its key only as it starts, so one that runs already must go, whoever started it. */
	host->services->stop(COD_MUNGED);
	if (cod_setup_munge_answers() && !cod_run(err, "munged", "--stop"))
		return false;

	if (!cod_file_store(COD_MUNGE_KEY_PATH, key->data, key->size, 0400, err))
		return false;
	if (chown(COD_MUNGE_KEY_PATH, uid, gid) < 0)
		return cod_fail_errno(err, "cannot set the owner of " COD_MUNGE_KEY_PATH ": %m");

	/* Every message to the head passes through it. Where systemd runs it, its unit has this option. */
	bool needs_threads = host->platform.config.role == COD_ROLE_HEAD && !cod_host_has_systemd();
	return host->services->start(COD_MUNGED, needs_threads ? COD_ARGV("--num-threads=10") : NULL, err);
}

bool cod_setup_await_munge(struct cod_error *err)
{
	for (int64_t began = cod_now_ms(); !cod_setup_munge_answers(); cod_sleep(1 + (cod_now_ms() - began) / 16)) {
		if (!cod_check_interrupt(err))
			return false;
		if (cod_now_ms() - began > START_TIMEOUT_MS)
			return cod_fail(err, COD_ERROR_TIMEOUT, "munged does not start");
	}
	return true;
}
