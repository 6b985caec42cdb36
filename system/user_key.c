/* The format is that of OpenSSH's PROTOCOL.key. Many SSH libraries that jobs use read an Ed25519 key in no other. */
#include "system/user_key.h"

#include "common/crypto.h"

#include <arpa/inet.h>

#define TYPE "ssh-ed25519"
#define MAGIC "openssh-key-v1"
#define HALF_SIZE 32
#define BLOCK_SIZE 8
#define LINE_LENGTH 70

struct pair {
	unsigned char seed[HALF_SIZE], public[HALF_SIZE];
};

static void add_number(struct cod_bytes *bytes, size_t number)
{
	uint32_t big_endian = htonl((uint32_t)number);
	cod_bytes_append(bytes, &big_endian, sizeof(big_endian));
}

static void add_string(struct cod_bytes *bytes, const void *data, size_t size)
{
	add_number(bytes, size);
	cod_bytes_append(bytes, data, size);
}

static void add_text(struct cod_bytes *bytes, const char *text)
{
	add_string(bytes, text, strlen(text));
}

static void add_public_part(struct cod_bytes *bytes, const struct pair *pair)
{
	add_text(bytes, TYPE);
	add_string(bytes, pair->public, sizeof(pair->public));
}

static void add_private_part(struct cod_bytes *bytes, const struct pair *pair, const char *comment)
{
	/* Two equal numbers tell that a passphrase was right. Without one, any will do. */
	add_number(bytes, 0);
	add_number(bytes, 0);

	add_public_part(bytes, pair);
	add_string(bytes, pair, sizeof(*pair));
	add_text(bytes, comment);
	for (unsigned char padding = 1; bytes->size % BLOCK_SIZE != 0; padding++)
		cod_bytes_append(bytes, &padding, 1);
}

static char *private_text(const struct cod_bytes *public, const struct cod_bytes *private)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes file = { 0 };
	cod_bytes_append(&file, MAGIC, sizeof(MAGIC));
	add_text(&file, "none"); /* the cipher */
	add_text(&file, "none"); /* the function that derives its key */
	add_text(&file, "");     /* that function's options */
	add_number(&file, 1);    /* the number of keys */
	add_string(&file, public->data, public->size);
	add_string(&file, private->data, private->size);

	cod_autofree char *encoded = cod_base64(file.data, file.size);
	char *text = cod_copy("-----BEGIN OPENSSH PRIVATE KEY-----\n");
	for (size_t at = 0; at < strlen(encoded); at += LINE_LENGTH)
		cod_append(&text, "%.*s\n", LINE_LENGTH, encoded + at);
	cod_append(&text, "-----END OPENSSH PRIVATE KEY-----\n");
	return text;
}

static bool generate(struct pair *ret)
{
	cod_cleanup(EVP_PKEY_freep) EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
	size_t size = HALF_SIZE;
	if (!key || !EVP_PKEY_get_raw_private_key(key, ret->seed, &size))
		return false;
	return EVP_PKEY_get_raw_public_key(key, ret->public, &size);
}

bool cod_user_key_make(const char *comment, char **ret_private, char **ret_public, struct cod_error *err)
{
	struct pair pair;
	if (!generate(&pair))
		return cod_fail(err, COD_ERROR_FAILED, "OpenSSL cannot make an SSH key");

	cod_cleanup(cod_bytes_free) struct cod_bytes public = { 0 };
	cod_cleanup(cod_bytes_free) struct cod_bytes private = { 0 };
	add_public_part(&public, &pair);
	add_private_part(&private, &pair, comment);

	cod_autofree char *encoded = cod_base64(public.data, public.size);
	*ret_public = cod_format(TYPE " %s %s\n", encoded, comment);
	*ret_private = private_text(&public, &private);
	return true;
}
