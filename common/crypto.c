#include "common/crypto.h"

#include "common/clock.h"

#include <openssl/pem.h>

COD_DEFINE_CLEANUP(EVP_ENCODE_CTX *, EVP_ENCODE_CTX_free)

void cod_hex(const void *data, size_t size, char *ret_hex)
{
	*ret_hex = '\0';
	for (size_t i = 0; i < size; i++)
		sprintf(ret_hex + 2 * i, "%02x", ((const unsigned char *)data)[i]);
}

void cod_random_hex(size_t size, char *ret_hex)
{
	cod_autofree void *bytes = cod_new(size, 1);
	arc4random_buf(bytes, size);
	cod_hex(bytes, size, ret_hex);
}

char *cod_base64(const void *data, size_t size)
{
	unsigned char *text = cod_new((size + 2) / 3 * 4 + 1, 1);
	EVP_EncodeBlock(text, data, (int)size);
	return (char *)text;
}

bool cod_unbase64(const char *text, struct cod_bytes *ret, struct cod_error *err)
{
	cod_cleanup(EVP_ENCODE_CTX_freep) EVP_ENCODE_CTX *context = cod_must(EVP_ENCODE_CTX_new());
	size_t length = strlen(text);
	cod_autofree unsigned char *data = cod_new(length + 4, 1);
	int size;
	int last;

	EVP_DecodeInit(context);
	if (EVP_DecodeUpdate(context, data, &size, (const unsigned char *)text, (int)length) < 0 ||
	    EVP_DecodeFinal(context, data + size, &last) < 0)
		return cod_fail(err, COD_ERROR_MALFORMED, "not valid base64");

	data[size + last] = '\0';
	*ret = (struct cod_bytes){ .data = (char *)cod_take(data), .size = (size_t)size + (size_t)last };
	return true;
}

void cod_sha256(const void *data, size_t size, char ret_hex[COD_SHA256_HEX])
{
	unsigned char digest[32];
	if (!EVP_Digest(data, size, digest, NULL, EVP_sha256(), NULL))
		abort();
	cod_hex(digest, sizeof(digest), ret_hex);
}

bool cod_sha256_file(const char *path, char ret_hex[COD_SHA256_HEX], struct cod_error *err)
{
	cod_cleanup(EVP_MD_CTX_freep) EVP_MD_CTX *context = cod_must(EVP_MD_CTX_new());
	cod_autofree char *block = cod_new(256, COD_KIB);
	cod_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return cod_fail_errno(err, "cannot read %s: %m", path);

	EVP_DigestInit(context, EVP_sha256());
	for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(fd, block, 256 * COD_KIB))) != 0;) {
		if (count < 0)
			return cod_fail_errno(err, "cannot read %s: %m", path);
		if (!cod_check_interrupt(err))
			return false;
		EVP_DigestUpdate(context, block, (size_t)count);
	}
	unsigned char digest[32];
	EVP_DigestFinal(context, digest, NULL);
	cod_hex(digest, sizeof(digest), ret_hex);
	return true;
}

bool cod_secret_equal(const char *a, const char *b)
{
	size_t length = strlen(a);
	return length == strlen(b) && CRYPTO_memcmp(a, b, length) == 0;
}

bool cod_key_parse(const char *pem, EVP_PKEY **ret, struct cod_error *err)
{
	cod_cleanup(BIO_freep) BIO *input = cod_must(BIO_new_mem_buf(pem, -1));
	/* The empty pass phrase keeps OpenSSL from asking for one. */
	*ret = PEM_read_bio_PrivateKey(input, NULL, NULL, "");
	if (!*ret)
		return cod_fail(err, COD_ERROR_MALFORMED, "not an unencrypted private key in PEM format");
	return true;
}

char *cod_key_to_pem(EVP_PKEY *key)
{
	cod_cleanup(BIO_freep) BIO *output = cod_must(BIO_new(BIO_s_secmem()));
	char *data;
	PEM_write_bio_PrivateKey(output, key, NULL, NULL, 0, NULL, NULL);
	long size = BIO_get_mem_data(output, &data);
	return cod_must(strndup(data, (size_t)size));
}
