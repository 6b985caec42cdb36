#include "providers/qemu/qemu.h"

const struct cod_provider cod_provider_qemu = {
	.name = "qemu",
	.discovery = "mdns",
	.image = { COD_FORMAT_QCOW2, COD_ARGV("node", "boot"), COD_ARGV("common", "systemd", "disk", "qemu") },
	.user_data_max = COD_MIB,
};
