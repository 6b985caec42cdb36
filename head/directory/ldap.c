#include "head/directory/ldap.h"

#include "common/clock.h"
#include "common/crypto.h"
#include "common/http.h"

#include <curl/curl.h>

#define CONNECT_TIMEOUT_MS (10 * COD_SECOND)
#define SEARCH_TIMEOUT_MS (30 * COD_SECOND)
#define REPLY_MAX (4 * COD_MIB)
/* Servers limit how many entries one search may give, often to 500. */
#define NAMES_PER_SEARCH 100

struct cod_ldap {
	const struct cod_directory *directory;
	struct cod_pairs settings; /* sssd's further ones, which may rename an attribute */
	const char *uri;
	CURL *curl;
	char complaint[CURL_ERROR_SIZE];
};

/* What to look for by name. */
struct lookup {
	const char *base, *name_attribute, *value_attribute;
};

void cod_ldap_free(struct cod_ldap *ldap)
{
	curl_easy_cleanup(ldap->curl);
	cod_pairs_free(&ldap->settings);
	free(ldap);
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
	struct cod_bytes *reply = context;
	if (reply->size + size * count > REPLY_MAX)
		return 0;

	cod_bytes_append(reply, data, size * count);
	return size * count;
}

static void set_up(struct cod_ldap *self)
{
	const struct cod_directory *directory = self->directory;
	CURL *curl = self->curl;
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "ldap,ldaps");
	curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* sssd can use none */
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)SEARCH_TIMEOUT_MS);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, self->complaint);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(curl, CURLOPT_USERNAME, directory->bind_dn);
	curl_easy_setopt(curl, CURLOPT_PASSWORD, directory->bind_password);

	if (directory->tls != COD_DIRECTORY_TLS_OFF)
		curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)CURLUSESSL_ALL);
	if (directory->tls == COD_DIRECTORY_TLS_UNVERIFIED) {
		curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
		curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
	}
	if (directory->ca_file) {
		char *text = directory->ca_file->text;
		struct curl_blob authorities = { text, strlen(text), CURL_BLOB_COPY };
		curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &authorities);
		curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
}

static bool explain(struct cod_ldap *self, CURLcode code, const char *base, struct cod_error *err)
{
	const char *uri = self->uri;
	const char *reason = *self->complaint ? cod_printable(self->complaint) : curl_easy_strerror(code);
	switch (code) {
	case CURLE_LOGIN_DENIED:
	case CURLE_LDAP_CANNOT_BIND:
		return cod_fail(err, COD_ERROR_INVALID,
		                "%s refuses the bind as %s (%s); check bind-dn and bind-password", uri,
		                self->directory->bind_dn ?: "anonymous", reason);
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_USE_SSL_FAILED:
	case CURLE_SSL_CONNECT_ERROR:
		return cod_fail(err, COD_ERROR_INVALID, "cannot start TLS with %s (%s); check uri and ca-file", uri,
		                reason);
	case CURLE_LDAP_SEARCH_FAILED:
	case CURLE_REMOTE_ACCESS_DENIED:
		return cod_fail(err, COD_ERROR_INVALID, "%s refuses a search of %s (%s); check base and bind-dn", uri,
		                base, reason);
	default:
		return cod_fail(err, COD_ERROR_INVALID, "the head cannot reach %s (%s); check uri", uri, reason);
	}
}

/* @query is the rest of an LDAP URL: attributes?scope?filter. */
static bool search(struct cod_ldap *self, const char *base, const char *query, struct cod_bytes *ret,
                   struct cod_error *err)
{
	if (!cod_check_interrupt(err))
		return false;

	const char *slash = self->uri[strlen(self->uri) - 1] == '/' ? "" : "/";
	cod_autofree char *escaped = cod_url_escape(base);
	cod_autofree char *url = cod_format("%s%s%s?%s", self->uri, slash, escaped, query);
	curl_easy_setopt(self->curl, CURLOPT_URL, url);
	curl_easy_setopt(self->curl, CURLOPT_WRITEDATA, ret);

	*self->complaint = '\0';
	CURLcode code = curl_easy_perform(self->curl);
	return code == CURLE_OK || explain(self, code, base, err);
}

bool cod_ldap_open(const struct cod_directory *directory, struct cod_ldap **ret, struct cod_error *err)
{
	cod_cleanup(cod_ldap_freep) struct cod_ldap *self = cod_new(1, sizeof(*self));
	*self = (struct cod_ldap){ .directory = directory, .curl = cod_must(curl_easy_init()) };
	cod_directory_add_settings(directory, &self->settings);
	set_up(self);

	cod_autofree char *failures = NULL;
	cod_each (uri, directory->uris) {
		self->uri = *uri;
		cod_cleanup(cod_bytes_free) struct cod_bytes reply = { 0 };
		if (search(self, directory->user_base ?: directory->base, "objectClass?base", &reply, err)) {
			*ret = cod_take(self);
			return true;
		}
		if (err->kind == COD_ERROR_INTERRUPTED)
			return false;
		cod_append_item(&failures, "; ", err->message);
	}
	return cod_fail(err, COD_ERROR_INVALID, "%s", failures);
}

/* The value on a @line such as "\tuid: ada", if that is of @attribute; else NULL. Two colons mean base64. */
static char *value_on(const char *line, const char *attribute)
{
	size_t length = strlen(attribute);
	if (*line != '\t' || strncasecmp(line + 1, attribute, length) != 0)
		return NULL;

	const char *plain = cod_after(line + 1 + length, ": ");
	if (plain)
		return cod_copy(plain);

	const char *encoded = cod_after(line + 1 + length, ":: ");
	struct cod_bytes bytes = { 0 };
	return encoded && cod_unbase64(encoded, &bytes, &(struct cod_error){ 0 }) ? bytes.data : NULL;
}

void cod_ldap_read_entries(const char *text, const char *name_attribute, const char *value_attribute,
                           struct cod_pairs *ret)
{
	cod_autofree char *lines = cod_format("%s\nDN:", text);
	cod_autostrings struct cod_strings names = { 0 };
	cod_autofree char *value = NULL;
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		cod_autofree char *name = value_on(line, name_attribute);
		if (name)
			cod_strings_add(&names, cod_lower(name));
		if (!value)
			value = value_on(line, value_attribute);
		if (!cod_after(line, "DN:"))
			continue;

		cod_each (each, names)
			cod_pairs_add(ret, *each, value && strlen(value) < COD_KIB ? value : "");
		cod_strings_free(&names);
		free(cod_take(value));
	}
}

/* A filter can have any byte in hex, so no name can be taken for its syntax. */
static void add_term(char **filter, const char *attribute, const char *name)
{
	cod_append(filter, "(%s=", attribute);
	for (const char *at = name; *at; at++)
		cod_append(filter, "\\%02x", (unsigned char)*at);
	cod_append(filter, ")");
}

static bool find(struct cod_ldap *self, const struct lookup *lookup, const struct cod_strings *names,
                 struct cod_pairs *ret, struct cod_error *err)
{
	for (size_t first = 0; first < names->count; first += NAMES_PER_SEARCH) {
		cod_autofree char *filter = cod_copy("(|");
		for (size_t i = first; i < names->count && i < first + NAMES_PER_SEARCH; i++)
			add_term(&filter, lookup->name_attribute, names->items[i]);
		cod_append(&filter, ")");

		cod_autofree char *name = cod_url_escape(lookup->name_attribute);
		cod_autofree char *value = cod_url_escape(lookup->value_attribute);
		cod_autofree char *escaped = cod_url_escape(filter);
		cod_autofree char *query = cod_format("%s,%s?sub?%s", name, value, escaped);
		cod_cleanup(cod_bytes_free) struct cod_bytes reply = { 0 };
		if (!search(self, lookup->base, query, &reply, err))
			return false;
		cod_ldap_read_entries(reply.data ?: "", lookup->name_attribute, lookup->value_attribute, ret);
	}
	return true;
}

static const char *name_attribute(const struct cod_ldap *self, const char *setting, const char *usual)
{
	bool is_ad = self->directory->layout == COD_DIRECTORY_AD;
	return cod_pairs_get(&self->settings, setting) ?: is_ad ? "sAMAccountName" : usual;
}

bool cod_ldap_find_groups(struct cod_ldap *ldap, const struct cod_strings *names, struct cod_pairs *ret,
                          struct cod_error *err)
{
	struct lookup lookup = { ldap->directory->group_base ?: ldap->directory->base,
		                 name_attribute(ldap, "ldap_group_name", "cn"),
		                 cod_pairs_get(&ldap->settings, "ldap_group_gid_number") ?: "gidNumber" };
	return find(ldap, &lookup, names, ret, err);
}

bool cod_ldap_find_users(struct cod_ldap *ldap, const struct cod_strings *names, struct cod_pairs *ret,
                         struct cod_error *err)
{
	struct lookup lookup = { ldap->directory->user_base ?: ldap->directory->base,
		                 name_attribute(ldap, "ldap_user_name", "uid"),
		                 cod_pairs_get(&ldap->settings, "ldap_user_email") ?: "mail" };
	return find(ldap, &lookup, names, ret, err);
}
