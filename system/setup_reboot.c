#include "cluster/protocol.h"
#include "common/file.h"
#include "system/setup.h"

bool cod_setup_reboot(const struct cod_host *machine, struct cod_error *err)
{
	/* A local machine's init is firstboot itself. */
	const char *script = machine->is_real ? "#!/bin/sh\nexec /sbin/reboot\n" : "#!/bin/sh\nkill -USR1 1\n";
	return cod_file_put(COD_REBOOT_PROGRAM, script, 0700, err);
}
