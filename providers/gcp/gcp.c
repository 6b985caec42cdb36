#include "providers/gcp/gcp.h"

const struct cod_provider cod_provider_gcp = {
	.name = "gcp",
	.discovery = "metadata",
	.image = { COD_FORMAT_RAW_TAR_GZ, COD_ARGV("node", "boot"), COD_ARGV("common", "systemd", "disk", "gcp") },
	.user_data_max = 192 * COD_KIB, /* 256 KiB in base64 */
};
