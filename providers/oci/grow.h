/* OCI's primitives for providers/cloud/grow.h. */
#pragma once

#include "providers/cloud/grow.h"

struct cod_oci_growth {
	char *pool;
	struct cod_strings ended_work; /* the pool's work requests that had ended before; their errors are not news */
};

void cod_oci_clear_growth(void *state);

bool cod_oci_set_size(struct cod_account *account, struct cod_growth *growth, struct cod_error *err);
bool cod_oci_observe(struct cod_account *account, struct cod_growth *growth, struct cod_error *err);
bool cod_oci_withdraw(struct cod_account *account, struct cod_growth *growth, struct cod_error *err);
