/* What `cod-image user-data` is asked for, settled between its flags, its file and the cluster's record. */
#pragma once

#include "common/cli.h"
#include "providers/provider.h"

struct cod_user_data_request {
	const struct cod_arguments *arguments;
	bool is_head;
	const char *head_address, *output; /* may be NULL */
	struct cod_spec *asked;            /* the spec by the flags and files alone */
	struct cod_embedded_files parts;   /* the user's own user-data, for this machine only */
	struct cod_cluster *cluster;
	bool is_new;
	const struct cod_provider *provider;
	const char *group; /* NULL for the head */
	enum cod_discovery_method discovery;
	const char *stock, *package_url; /* may be NULL */
};

/* For a verb's more_flags: the cluster options that the command takes. */
const struct cod_flag *cod_user_data_request_flag(size_t index);

/* Fills in the rest from its arguments. It may have made the cluster's record even if it fails; is_new says so. */
bool cod_user_data_request_read(struct cod_user_data_request *request, struct cod_error *err);
void cod_user_data_request_free(struct cod_user_data_request *request);
