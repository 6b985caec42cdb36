/* cloud-init's NoCloud disk: a file system labelled cidata, with the files user-data and meta-data. */
#pragma once

#include "discovery/facts.h"

/* Fails with COD_ERROR_NOT_FOUND if this machine has no such disk. */
bool cod_nocloud_describe(struct cod_facts *facts, struct cod_error *err);
/* Takes the instance id and any SSH keys from the text of meta-data, which is JSON or simple YAML. */
void cod_nocloud_parse_meta_data(const char *text, struct cod_facts *facts);
