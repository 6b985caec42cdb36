#include "cluster/protocol.h"

const char *const cod_phase_names[] = {
	[COD_PHASE_PREPARING] = "preparing", [COD_PHASE_PREPARED] = "prepared",   [COD_PHASE_RUNNING] = "running",
	[COD_PHASE_FAILED] = "failed",       [COD_PHASE_REBOOTING] = "rebooting", NULL,
};
