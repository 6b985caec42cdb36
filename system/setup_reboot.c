#include "cluster/protocol.h"
#include "common/file.h"
#include "system/setup.h"

bool cod_setup_reboot(const struct cod_host *host, struct cod_error *err)
{
	/* A container's init is firstboot itself. */
	const char *script =
		host->kind == COD_MACHINE_CONTAINER ? "#!/bin/sh\nkill -USR1 1\n" : "#!/bin/sh\nexec /sbin/reboot\n";
	return cod_file_put(COD_REBOOT_PROGRAM, script, 0700, err);
}
