/*
 * What the parts of a running cod-head share. All but the reconciler and the calls to the provider run in one event
 * loop.
 */
#pragma once

#include "cluster/node_config.h"
#include "head/meter.h"
#include "head/reconciler.h"
#include "head/served_setup.h"
#include "head/server.h"
#include "head/tls.h"

#define COD_API_SOCKET COD_MACHINE_RUN "/admin.sock"

struct cod_head {
	struct cod_node_config config;
	SSL_CTX *tls;      /* the registrar's */
	char *munge_key;   /* in base64 */
	bool exports_home; /* else the provider shares it */
	struct cod_served_setup setup;
	struct cod_roster *roster;
	struct cod_instance_cache *instance_cache;
	struct cod_group_calls *calls; /* NULL where no group is autoscaled */
	struct cod_reconciler *reconciler;
	struct cod_meter meter;
	int64_t refusal_logged_at;
	int64_t roster_copied_at, logs_pruned_at;
	int64_t publishes_at;    /* when the status for users is next due */
	int64_t rejoining_until; /* after the roster has been rebuilt: until when its former members are waited for */
	bool restarting;
};

/* For machines, over TLS. */
extern const struct cod_handler cod_registrar_table[];
/* For root and Slurm on the head, over a Unix socket. */
extern const struct cod_handler cod_head_api_table[];

/* Opens the keys and ports as root, then serves as Slurm's user until it is told to stop. */
bool cod_head_serve(bool exports_home, struct cod_error *err);

/* Copies the roster, to rebuild it from should it be damaged. */
void cod_head_copy_roster(struct cod_head *head);

/* How often a member is to send a heartbeat. */
int64_t cod_head_heartbeat_ms(const struct cod_head *head);
