/* What a metadata service, or a NoCloud disk, tells a machine about itself. */
#pragma once

#include "common/file.h"

struct cod_facts {
	char *instance;
	struct cod_bytes user_data; /* as the user gave it; empty if there is none */
	struct cod_strings ssh_keys;
};

void cod_facts_free(struct cod_facts *facts);
/* Adds each of @lines that is an SSH public key with no options. */
void cod_facts_add_keys(struct cod_facts *facts, const char *lines);
bool cod_facts_decode_user_data(struct cod_facts *facts, const char *base64, struct cod_error *err);
