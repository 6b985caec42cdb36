#include "providers/aws/aws.h"

const struct cod_provider cod_provider_aws = {
	.name = "aws",
	.discovery = "metadata",
	.image = { COD_FORMAT_RAW, COD_ARGV("node", "boot"), COD_ARGV("common", "systemd", "disk", "aws") },
	.user_data_max = 16 * COD_KIB,
};
