#pragma once

#include "providers/local/supervisor/container.h"

/*
 * Runs the machine's "emulator" command, with four more words: its disk's folder, its instance id, its address, and the
 * descriptor of a tap device on the bridge. Returns only on failure.
 */
bool cod_emulator_boot(const struct cod_boot *boot, struct cod_error *err);
