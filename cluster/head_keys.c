#include "cluster/head_keys.h"

static const struct cod_field pair_fields[] = {
	COD_FIELD(struct cod_key_pair, private_key, "private"),
	COD_FIELD(struct cod_key_pair, public_key, "public"),
	{ 0 },
};

static const struct cod_schema pair_schema = { .size = sizeof(struct cod_key_pair), .fields = pair_fields };

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_head_keys, tls_key, "tls_key"),
	COD_OBJECT(struct cod_head_keys, ssh_host_key, "ssh_host_key", &pair_schema),
	COD_FIELD(struct cod_head_keys, admin_keys, "admin_keys"),
	{ 0 },
};

const struct cod_schema cod_head_keys_schema = { .size = sizeof(struct cod_head_keys), .fields = fields };
