/* Buckets in Cloud Storage that each hold one disk. */
#pragma once

#include "providers/cloud/account.h"

#define COD_GCP_OBJECT "disk.tar.gz"

/* Creates @bucket, and uploads the file at @path to it. */
bool cod_gcp_stage(struct cod_account *account, const char *bucket, const char *path, struct cod_error *err);
bool cod_gcp_remove_bucket(struct cod_account *account, const char *bucket, struct cod_error *err);
/* Removes each of the project's buckets whose name starts with @prefix. */
bool cod_gcp_remove_buckets(struct cod_account *account, const char *prefix, struct cod_error *err);
