#include "providers/azure/azure.h"

const struct cod_provider cod_provider_azure = {
	.name = "azure",
	.discovery = "metadata",
	.image = { COD_FORMAT_VHD, COD_ARGV("node", "boot"), COD_ARGV("common", "systemd", "disk", "azure") },
	.user_data_max = 65535,
};
