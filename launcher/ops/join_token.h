/* Shows the token with which machines join a cluster, or replaces it. */
#pragma once

#include "launcher/ops/remote.h"

struct cod_join_token_request {
	struct cod_target target;
	bool renews;       /* makes a new one */
	bool ends_earlier; /* the head is to refuse all earlier ones, after the overlap; it must be set if .renews is */
	int64_t overlap_s;
};

struct cod_join_token {
	char *name; /* the cluster's */
	char *token;
};

COD_DEFINE_CLEAR(cod_join_token)

bool cod_join_token_get(const struct cod_join_token_request *request, struct cod_join_token *ret,
                        struct cod_error *err);
