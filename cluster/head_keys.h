/* The keys that the launcher makes for a head. */
#pragma once

#include "common/schema.h"

struct cod_key_pair {
	char *private_key, *public_key;
};

struct cod_head_keys {
	char *tls_key;                 /* in PEM; the token pins it */
	struct cod_strings admin_keys; /* lines of authorized_keys */
	struct cod_key_pair ssh_host_key;
};

COD_DEFINE_CLEAR(cod_head_keys)
