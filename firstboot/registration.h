/* A node's side of the conversation with the registrar. */
#pragma once

#include "cluster/messages.h"
#include "common/http.h"
#include "system/host.h"

/* What a node stores, to prove to the head who it is. */
struct cod_credential {
	char *cluster_id;
	char *instance;
	char *secret;
	char *name; /* the one that it last had; NULL if it has never joined */
};

struct cod_registration {
	struct cod_host *host;
	struct cod_http *http;
	struct cod_credential credential;
	char head[INET_ADDRSTRLEN];
	int64_t round_trip_ms; /* of the last call */
	bool single_attempt;   /* the machine is shutting down, or a user waits, so a call gets little time */
};

/* Loads the node's credential, or makes and stores one. */
bool cod_registration_open(struct cod_host *host, struct cod_registration *ret, struct cod_error *err);
/* Adds to @introduction the machine's Slurm and, if it is an existing one, its name. */
bool cod_registration_introduce(const struct cod_host *host, struct cod_introduction *introduction,
                                struct cod_error *err);
/* Stores the node's name, to ask for after a reboot that outlasts its lease. */
bool cod_registration_keep_name(struct cod_registration *registration, const char *name, struct cod_error *err);
/* For another thread. */
struct cod_registration cod_registration_copy(const struct cod_registration *registration);
void cod_registration_free(struct cod_registration *registration);

/*
 * Sends the route's @request, whose sender is to be left zero, to the head. @ret_reply may be NULL. If the head
 * refuses, the error is COD_ERROR_STALE for a node that it does not know, and COD_ERROR_PERMISSION for any other
 * reason.
 */
bool cod_registration_call(struct cod_registration *registration, const struct cod_route *route, void *request,
                           void *ret_reply, struct cod_error *err);
/* Closes the connection, which the head need not hold between heartbeats. */
void cod_registration_hang_up(struct cod_registration *registration);
