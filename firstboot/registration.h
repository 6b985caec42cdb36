/* A node's side of the conversation with the registrar. */
#pragma once

#include "cluster/protocol.h"
#include "common/http.h"
#include "system/host.h"

struct cod_registration {
	struct cod_host *machine;
	struct cod_http *http;
	json_t *identity; /* the instance id, this node's credential, and the name that it last had */
	char head[INET_ADDRSTRLEN];
	int64_t round_trip_ms; /* of the last call */
	bool single_attempt;          /* the machine is shutting down, and cannot wait long */
};

/* Loads the node's credential, or makes and stores one. */
bool cod_registration_open(struct cod_host *machine, struct cod_registration *ret, struct cod_error *err);
/* Adds to a join or a survey what the head is to judge @machine by. */
bool cod_registration_introduce(const struct cod_host *machine, json_t *message, struct cod_error *err);
/* Stores the node's name, to ask for after a reboot that outlasts its lease. */
bool cod_registration_keep_name(struct cod_registration *registration, const char *name, struct cod_error *err);
/* For another thread. */
struct cod_registration cod_registration_copy(const struct cod_registration *registration);
void cod_registration_free(struct cod_registration *registration);

/*
 * Sends @message, with the node's identity added, to @route on the head. If the head refuses it, the error's code
 * is ESTALE for a node that it does not know, and EACCES for any other reason.
 */
bool cod_registration_call(struct cod_registration *registration, const char *route, json_t *message,
                           json_t **ret_reply, struct cod_error *err);
/* Closes the connection, which the head need not hold between heartbeats. */
void cod_registration_hang_up(struct cod_registration *registration);
