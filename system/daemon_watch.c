#include "system/daemon_watch.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/thread.h"

static void *watch(void *context)
{
	const struct cod_services *services = context;
	do {
		struct cod_error failure;
		if (cod_services_check(services, &failure)) {
			unlink(COD_DAEMON_FAILURE_PATH);
			continue;
		}

		if (!cod_file_exists(COD_DAEMON_FAILURE_PATH))
			cod_log("%s", failure.message);

		struct cod_error err;
		if (!cod_file_put(COD_DAEMON_FAILURE_PATH, failure.message, 0600, &err))
			cod_log("%s", err.message);
	} while (cod_sleep(COD_SECOND));
	return NULL;
}

bool cod_daemon_watch_start(const struct cod_services *services, struct cod_error *err)
{
	pthread_t thread;
	if (!cod_thread_start(&thread, watch, (void *)services))
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "cannot start a thread to watch the daemons");
	pthread_detach(thread);
	return true;
}

bool cod_daemon_watch_check(struct cod_error *err)
{
	cod_autofree char *failure = cod_file_text(COD_DAEMON_FAILURE_PATH);
	if (failure)
		return cod_fail(err, COD_ERROR_FAILED, "%s", failure);
	return true;
}
