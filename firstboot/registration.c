#include "firstboot/registration.h"

#include "cluster/slurm_version.h"
#include "common/clock.h"
#include "discovery/host.h"

#define IDENTITY_PATH COD_MACHINE_STATE "/identity.json"
#define IDENTITY_VERSION 1
#define CALL_TIMEOUT_MS (20 * COD_SECOND)
#define CONNECT_TIMEOUT_MS (10 * COD_SECOND)

/* A disk that was cloned, or moved to another cluster, must not speak for the machine that it came from. */
static bool identity_fits(const json_t *identity, const struct cod_platform *platform)
{
	return cod_equal(cod_json_text(identity, "cluster"), platform->config.token.id) &&
	       (!platform->instance || cod_equal(cod_json_text(identity, "instance"), platform->instance));
}

/*
 * The node chooses its credential, and stores it before it joins. So when the answer to a join is lost, the retry
 * can prove that it comes from the same machine, which the token alone never could.
 */
static json_t *new_identity(const struct cod_platform *platform)
{
	char credential[COD_SHA256_HEX], instance[17];
	cod_random_hex(sizeof(credential) / 2, credential);
	cod_random_hex(sizeof(instance) / 2, instance);
	return json_pack("{s:i, s:s, s:s, s:s}", "version", IDENTITY_VERSION, "cluster", platform->config.token.id,
	                 "instance", platform->instance ?: instance, "credential", credential);
}

bool cod_registration_open(struct cod_host *machine, struct cod_registration *ret, struct cod_error *err)
{
	json_auto_t *identity = NULL;
	if (!cod_json_load(IDENTITY_PATH, IDENTITY_VERSION, &identity, err) && err->kind != COD_ERROR_NOT_FOUND &&
	    err->kind != COD_ERROR_MALFORMED)
		return false;
	if (!identity_fits(identity, &machine->platform)) {
		json_decref(identity);
		identity = new_identity(&machine->platform);
		if (!cod_json_store(IDENTITY_PATH, identity, 0600, err))
			return false;
	}
	*ret = (struct cod_registration){ .machine = machine, .identity = cod_take(identity) };
	return true;
}

bool cod_registration_introduce(const struct cod_host *machine, json_t *message, struct cod_error *err)
{
	cod_autofree char *version = NULL, *name = cod_host_name();
	/* The local provider's machines all have one image. */
	if (machine->is_real && !cod_slurm_version_here(&version, err))
		return false;
	cod_json_set_text(message, "slurm", version);
	if (machine->is_existing) {
		json_object_set_new(message, COD_EXISTING, json_true());
		cod_json_set_text(message, "name", name);
	}
	return true;
}

bool cod_registration_keep_name(struct cod_registration *registration, const char *name, struct cod_error *err)
{
	if (cod_equal(cod_json_text(registration->identity, "name"), name))
		return true;
	cod_json_set_text(registration->identity, "name", name);
	return cod_json_store(IDENTITY_PATH, registration->identity, 0600, err);
}

struct cod_registration cod_registration_copy(const struct cod_registration *registration)
{
	struct cod_registration copy = *registration;
	copy.http = NULL;
	copy.identity = json_deep_copy(registration->identity);
	return copy;
}

void cod_registration_hang_up(struct cod_registration *registration)
{
	if (registration->http)
		cod_http_free(cod_take(registration->http));
}

void cod_registration_free(struct cod_registration *registration)
{
	cod_registration_hang_up(registration);
	json_decref(cod_take(registration->identity));
}

static bool interpret(const struct cod_http_reply *reply, const char *head, json_t **ret_reply, struct cod_error *err)
{
	json_auto_t *answer = NULL;
	if (!cod_json_parse(reply->body.data, reply->body.size, &answer, err))
		return cod_fail(err, COD_ERROR_MALFORMED, "the head at %s answered with status %ld and no message", head,
		                reply->status);
	if (reply->status >= 500)
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "the head at %s has trouble: %s", head, cod_json_text(answer, "error"));
	if (reply->status != 200)
		return cod_fail(err, reply->status == COD_REFUSED_STRANGER ? COD_ERROR_STALE : COD_ERROR_PERMISSION,
		                "the head at %s refuses: %s", head, cod_json_text(answer, "error"));
	if (!cod_json_check_version(answer, COD_PROTOCOL_VERSION, "the head's answer", err))
		return false;
	*ret_reply = cod_take(answer);
	return true;
}

bool cod_registration_call(struct cod_registration *registration, const char *route, json_t *message,
                           json_t **ret_reply, struct cod_error *err)
{
	cod_json_set_integer(message, "version", COD_PROTOCOL_VERSION);
	json_object_set(message, "instance", json_object_get(registration->identity, "instance"));
	json_object_set(message, "credential", json_object_get(registration->identity, "credential"));
	cod_autofree char *body = cod_json_dump(message);
	cod_autofree char *url = cod_format("https://%s:%d/v1/%s", registration->head, COD_REGISTRAR_PORT, route);
	struct cod_http_request request = {
		.url = url,
		.headers = COD_ARGV("Content-Type: application/json"),
		.body = body,
		.body_size = strlen(body),
		.pin = registration->machine->platform.config.token.pin,
		.direct = true,
		.reply_max = 16 * COD_MIB,
		.timeout_ms = registration->single_attempt ? 5 * COD_SECOND : CALL_TIMEOUT_MS,
		.connect_timeout_ms = CONNECT_TIMEOUT_MS,
	};

	if (!registration->http)
		registration->http = cod_http_new();
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	int64_t began = cod_now_ms();
	bool answered = cod_http_send(registration->http, &request, &reply, err);
	registration->round_trip_ms = cod_now_ms() - began;
	if (answered)
		return interpret(&reply, registration->head, ret_reply, err);
	if (err->kind == COD_ERROR_BAD_CREDENTIALS)
		return cod_fail(err, COD_ERROR_BAD_CREDENTIALS,
		                "%s is not this cluster's head: its key does not match the token's pin",
		                registration->head);
	return cod_fail_within(err, "cannot reach the head at %s", registration->head);
}
