/* Each cloud's files, variables, commands and token services, through to a signed request. */
#include "common/crypto.h"
#include "providers/azure/provider.h"
#include "providers/azure/state.h"
#include "providers/cloud/driver.h"
#include "tests/fuzz/fuzz.h"

#include <openssl/pem.h>

/* No seed holds a key. These words stand for one, and for a certificate whose subject has the words that follow. */
#define A_KEY "a key"
#define A_CERTIFICATE "a certificate for "
#define URL_WORD "[A-Za-z0-9_.:-]*"

REAL(EVP_PKEY_Q_keygen);
static EVP_PKEY *the_key(void)
{
	static EVP_PKEY *key;
	key = key ?: cod_must(real_EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)512));
	EVP_PKEY_up_ref(key);
	return key;
}

STAND_IN(EVP_PKEY_Q_keygen);
EVP_PKEY *stand_in_EVP_PKEY_Q_keygen(OSSL_LIB_CTX *library, const char *properties, const char *type, ...)
{
	(void)library, (void)properties, (void)type;
	return the_key();
}

static char *text_of(BIO *input)
{
	char *data;
	long size = BIO_get_mem_data(input, &data);
	return cod_format("%.*s", (int)size, data);
}

STAND_IN(PEM_read_bio_PrivateKey);
REAL(PEM_read_bio_PrivateKey);
EVP_PKEY *stand_in_PEM_read_bio_PrivateKey(BIO *input, EVP_PKEY **ret, pem_password_cb *ask, void *phrase)
{
	cod_autofree char *text = text_of(input);
	fuzz_check(phrase); /* or OpenSSL would ask at the terminal */
	return cod_after(text, A_KEY) ? the_key() : real_PEM_read_bio_PrivateKey(input, ret, ask, phrase);
}

STAND_IN(PEM_read_bio_X509);
REAL(PEM_read_bio_X509);
X509 *stand_in_PEM_read_bio_X509(BIO *input, X509 **ret, pem_password_cb *ask, void *phrase)
{
	cod_autofree char *text = text_of(input);
	char *rest = (char *)cod_after(text, A_CERTIFICATE);
	if (!rest)
		return real_PEM_read_bio_X509(input, ret, ask, phrase);
	cod_cleanup(EVP_PKEY_freep) EVP_PKEY *key = the_key();
	X509 *certificate = cod_must(X509_new());
	for (const char *word; (word = strsep(&rest, " "));)
		X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "OU", MBSTRING_ASC,
		                           (const unsigned char *)word, -1, -1, 0);
	fuzz_check(X509_gmtime_adj(X509_getm_notBefore(certificate), 0) &&
	           X509_gmtime_adj(X509_getm_notAfter(certificate), 0) && X509_set_pubkey(certificate, key) &&
	           X509_sign(certificate, key, EVP_sha256()));
	return certificate;
}

/* These go into URLs. */
static void check_location(struct cod_account *account)
{
	cod_auto(cod_location, location);
	cod_location_update(&location, &account->location);
	cod_location_write(&location, account->driver->options, account->own);
	fuzz_check(cod_matches(location.region ?: "", URL_WORD));
	fuzz_check(cod_matches(location.zone ?: "", URL_WORD));
	for (const char *const *name =
	             COD_ARGV("project-id", "azure-subscription-id", "oci-tenancy", "oci-compartment");
	     *name; name++)
		fuzz_check(cod_matches(cod_pairs_get(&location.of_provider, *name) ?: "", URL_WORD));
}

static void sign(struct cod_account *account)
{
	cod_cleanup(cod_strings_free) struct cod_strings headers = { 0 };
	struct cod_error err = { 0 };
	bool is_azure = account->provider == &cod_provider_azure;
	cod_autofree char *url =
		cod_format("%s/?a=b", is_azure ? cod_azure_state(account)->arm_url : "https://cloud.invalid");
	struct cod_api_request request = {
		.what = "list", .method = "GET", .url = url, .service = "ec2", .headers = COD_ARGV(NULL)
	};
	if (!fuzz_explained(account->driver->authorise(account, &request, &headers, &err), &err))
		return;
	fuzz_check(headers.count > 0);
	for (size_t i = 0; i < headers.count; i++)
		fuzz_check(fuzz_is_one_line(headers.items[i]));
}

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	const struct cod_provider *provider;
	cod_autoaccount struct cod_account *account = NULL;
	struct cod_access access = { .location.profile = fuzz_text("--profile") };
	struct cod_error err = { 0 };
	if (!cod_provider_find_cloud(fuzz_text("--provider"), &provider, &err) ||
	    !fuzz_explained(cod_account_open(provider, &access, NULL, &account, &err), &err))
		return;
	account->on_head = fuzz_text("on the head");

	/* The second time is as after a token has expired. */
	for (int time = 0; time < 2 && fuzz_explained(account->driver->log_in(account, &err), &err); time++) {
		check_location(account);
		sign(account);
	}
}
