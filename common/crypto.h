/* Hashes, random secrets and their text forms. Hex is lower case. */
#pragma once

#include "common/error.h"
#include "common/file.h"

#include <openssl/evp.h>

#define COD_SHA256_HEX 65 /* with the NUL */

COD_DEFINE_CLEANUP(EVP_PKEY *, EVP_PKEY_free)
COD_DEFINE_CLEANUP(EVP_MD_CTX *, EVP_MD_CTX_free)
COD_DEFINE_CLEANUP(BIO *, BIO_free)

/* @ret_hex has room for 2 * @size + 1. */
void cod_hex(const void *data, size_t size, char *ret_hex);
void cod_random_hex(size_t size, char *ret_hex);
char *cod_base64(const void *data, size_t size);
/* Ignores line breaks. */
bool cod_unbase64(const char *text, struct cod_bytes *ret, struct cod_error *err);

void cod_sha256(const void *data, size_t size, char ret_hex[COD_SHA256_HEX]);
bool cod_sha256_file(const char *path, char ret_hex[COD_SHA256_HEX], struct cod_error *err);
/* Takes as long wherever the first difference is. */
bool cod_secret_equal(const char *a, const char *b);

bool cod_key_parse(const char *pem, EVP_PKEY **ret, struct cod_error *err);
char *cod_key_to_pem(EVP_PKEY *key);
