/* Buckets in Object Storage that each hold one disk, for as long as it is being imported. */
#pragma once

#include "providers/cloud/account.h"

struct cod_oci_bucket {
	char *all;  /* the path of the namespace's buckets */
	char *name; /* from the image's digest, so that a later attempt finds it */
	char *path;
};

void cod_oci_bucket_clear(struct cod_oci_bucket *bucket);
/* Says where the bucket for the image with @digest is, or would be. */
bool cod_oci_locate_bucket(struct cod_account *account, const char *digest, struct cod_oci_bucket *ret,
                           struct cod_error *err);

/* Creates @bucket with @tags unless it exists, and uploads the file at @path to it. */
bool cod_oci_stage(struct cod_account *account, const struct cod_oci_bucket *bucket, const char *path,
                   const struct cod_pairs *tags, struct cod_error *err);
/* Gives a URL from which anyone can read that file for @lifetime_ms. */
bool cod_oci_share(struct cod_account *account, const struct cod_oci_bucket *bucket, int64_t lifetime_ms,
                   char **ret_url, struct cod_error *err);
bool cod_oci_remove_bucket(struct cod_account *account, const struct cod_oci_bucket *bucket, struct cod_error *err);
