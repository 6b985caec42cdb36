#include "providers/local/supervisor/emulator.h"

#include "common/file.h"
#include "providers/local/supervisor/network.h"

bool cod_emulator_boot(const struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_folder_make(boot->disk, 0700, err))
		return false;

	cod_autoclose int tap = -1;
	if (!cod_network_make_tap(boot->bridge, &tap, err))
		return false;

	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_extend(&argv, cod_strings_argv(&boot->machine->emulator));
	cod_strings_add(&argv, boot->disk, boot->machine->instance, boot->machine->address);
	cod_strings_addf(&argv, "%d", tap);
	execv(argv.items[0], argv.items);
	return cod_fail_errno(err, "cannot run %s: %m", argv.items[0]);
}
