/* GCP's primitives for providers/cloud/grow.h. */
#pragma once

#include "providers/cloud/grow.h"
#include "providers/gcp/managers.h"

struct cod_gcp_growth {
	struct cod_gcp_managers managers;
	struct cod_gcp_members members; /* as of the last look that succeeded since the size was set */
	bool last_look_succeeded;
};

void cod_gcp_clear_growth(void *state);

bool cod_gcp_set_size(struct cod_account *account, struct cod_growth *growth, struct cod_error *err);
bool cod_gcp_observe(struct cod_account *account, struct cod_growth *growth, struct cod_error *err);
bool cod_gcp_withdraw(struct cod_account *account, struct cod_growth *growth, struct cod_error *err);
