/* Reads a machine's console, once or as it grows; or what the head has kept of the log of a node that has gone. */
#pragma once

#include "cluster/node_log_api.h"
#include "launcher/ops/remote.h"

struct cod_logs_request {
	struct cod_target target;
	const char *node; /* a name or an instance id; NULL is the head */
	unsigned lines;   /* how many of the last lines the first read gives */
	bool previous;    /* the machine that had the node's name before the one that has it now */
};

struct cod_logs_reader {
	struct cod_remote remote;
	char *instance;
	unsigned lines;
	char *seen; /* NULL before the first read */
	bool is_node;
	struct cod_node_log kept; /* if it has a text, that is all there is to read */
};

struct cod_logs {
	char *instance, *console;
	char *name, *kept_at; /* only if it is what the head has kept: the node's name, and when it sent this */
};

COD_DEFINE_CLEAR(cod_logs)

/* Close *@ret after a failure too. */
bool cod_logs_open(const struct cod_logs_request *request, struct cod_logs_reader *ret, struct cod_error *err);
/* Each read after the first gives only what is new. */
bool cod_logs_read(struct cod_logs_reader *reader, struct cod_logs *ret, struct cod_error *err);
/* Sleeps until the provider may be asked again. False when interrupted, or if there can be no more. */
bool cod_logs_wait(const struct cod_logs_reader *reader);
void cod_logs_close(struct cod_logs_reader *reader);
