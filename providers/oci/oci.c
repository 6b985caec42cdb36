#include "providers/oci/oci.h"

const struct cod_provider cod_provider_oci = {
	.name = "oci",
	.discovery = "metadata",
	.image = { COD_FORMAT_QCOW2, COD_ARGV("node", "boot"), COD_ARGV("common", "systemd", "disk", "oci") },
	.user_data_max = 23000, /* 32,000 bytes in base64, less room for the other keys */
};
