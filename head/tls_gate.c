#include "head/tls_gate.h"

#include "common/clock.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <openssl/ssl.h>
#include <sys/queue.h>

#define CONNECTIONS_MAX 512
/* A time-out between bytes would let a peer hold on by trickling them, so this is for the whole connection. */
#define LIFETIME_MS (15 * COD_SECOND)
/* While others wait for a place, this holds instead, so that stalled peers cannot keep honest ones out. */
#define CROWDED_LIFETIME_MS (2 * COD_SECOND)
/* libevent limits headers and bodies, but would gather the line that gives a chunk's size for ever. */
#define UNPARSED_MAX (64 * COD_KIB)

struct connection {
	struct cod_tls_gate *gate;
	SSL *ssl;
	int64_t since;
	TAILQ_ENTRY(connection) link;
};

struct cod_tls_gate {
	SSL_CTX *tls;
	struct evconnlistener *listener;
	TAILQ_HEAD(, connection) connections;
	size_t count;
	bool paused;
};

COD_DEFINE_CLEANUP(X509 *, X509_free)
COD_DEFINE_CLEANUP(SSL_CTX *, SSL_CTX_free)

/* libevent 2.1 does not tell when a connection ends, but OpenSSL tells when its session is freed. */
static int connection_slot = -1;

static void on_session_freed(void *ssl, void *data, CRYPTO_EX_DATA *all, int slot, long number, void *context)
{
	(void)ssl, (void)all, (void)slot, (void)number, (void)context;
	struct connection *connection = data;
	if (!connection)
		return;
	TAILQ_REMOVE(&connection->gate->connections, connection, link);
	connection->gate->count--;
	free(connection);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *stream)
{
	if (change->n_added > 0 && evbuffer_get_length(input) > UNPARSED_MAX)
		bufferevent_trigger_event(stream, BEV_EVENT_READING | BEV_EVENT_ERROR, BEV_TRIG_DEFER_CALLBACKS);
}

/* This must not return NULL: libevent would then serve the connection in plain text. */
static struct bufferevent *on_connection(struct event_base *base, void *context)
{
	struct cod_tls_gate *gate = context;
	struct connection *connection = cod_new(1, sizeof(*connection));
	*connection = (struct connection){ .gate = gate, .ssl = cod_must(SSL_new(gate->tls)), .since = cod_now_ms() };
	SSL_set_ex_data(connection->ssl, connection_slot, connection);
	TAILQ_INSERT_TAIL(&gate->connections, connection, link);
	if (++gate->count >= CONNECTIONS_MAX)
		gate->paused = evconnlistener_disable(gate->listener) == 0;
	struct bufferevent *stream = cod_must(bufferevent_openssl_socket_new(
		base, -1, connection->ssl, BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE));
	cod_must(evbuffer_add_cb(bufferevent_get_input(stream), on_input, stream));
	return stream;
}

void cod_tls_gate_sweep(struct cod_tls_gate *gate)
{
	bool crowded = gate->count >= CONNECTIONS_MAX;
	int64_t oldest_allowed = cod_now_ms() - (crowded ? CROWDED_LIFETIME_MS : LIFETIME_MS);
	struct connection *connection;
	TAILQ_FOREACH (connection, &gate->connections, link)
		if (connection->since < oldest_allowed)
			shutdown(SSL_get_fd(connection->ssl), SHUT_RDWR);
	if (gate->paused && !crowded)
		gate->paused = evconnlistener_enable(gate->listener) != 0;
}

void cod_tls_gate_trust(struct evhttp_request *request)
{
	struct evhttp_connection *link = evhttp_request_get_connection(request);
	if (!link) /* a request that was held can outlive it */
		return;
	SSL *ssl = bufferevent_openssl_get_ssl(evhttp_connection_get_bufferevent(link));
	((struct connection *)SSL_get_ex_data(ssl, connection_slot))->since = cod_now_ms();
}

/* Nodes check the key's pin and nothing else, so the certificate is only its wrapper. */
static bool use_key(SSL_CTX *tls, EVP_PKEY *key)
{
	cod_cleanup(X509_freep) X509 *certificate = cod_must(X509_new());
	X509_NAME *name = X509_get_subject_name(certificate);
	return X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"cod", -1, -1, 0) &&
	       X509_set_issuer_name(certificate, name) && ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
	       ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "19700101000000Z") &&
	       ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") &&
	       X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256()) &&
	       SSL_CTX_use_cert_and_key(tls, certificate, key, NULL, 1);
}

bool cod_tls_gate_open(struct evhttp *http, int fd, EVP_PKEY *key, struct cod_tls_gate **ret, struct cod_error *err)
{
	cod_cleanup(SSL_CTX_freep) SSL_CTX *tls = cod_must(SSL_CTX_new(TLS_server_method()));
	SSL_CTX_set_num_tickets(tls, 0);
	SSL_CTX_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
	if (!SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION) || !use_key(tls, key))
		return cod_fail(err, COD_ERROR_INVALID, "cannot serve TLS with the head's key");
	struct evhttp_bound_socket *bound = evhttp_accept_socket_with_handle(http, fd);
	if (!bound)
		return cod_fail_errno(err, "cannot accept connections: %m");
	if (connection_slot < 0)
		connection_slot = SSL_get_ex_new_index(0, NULL, NULL, NULL, on_session_freed);

	struct cod_tls_gate *gate = cod_new(1, sizeof(*gate));
	gate->tls = cod_take(tls);
	gate->listener = evhttp_bound_socket_get_listener(bound);
	TAILQ_INIT(&gate->connections);
	evhttp_set_bevcb(http, on_connection, gate);
	*ret = gate;
	return true;
}

void cod_tls_gate_free(struct cod_tls_gate *gate)
{
	SSL_CTX_free(gate->tls);
	free(gate);
}
