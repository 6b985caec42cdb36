/* Reads a machine's console, once or as it grows. */
#pragma once

#include "launcher/ops/remote.h"

struct cod_logs_request {
	struct cod_target target;
	const char *node; /* a name or an instance id; NULL is the head */
	unsigned lines;   /* how many of the last lines the first read gives */
};

struct cod_logs_reader {
	struct cod_remote remote;
	char *instance;
	unsigned lines;
	char *seen; /* NULL before the first read */
};

struct cod_logs {
	char *instance, *console;
};

COD_DEFINE_CLEAR(cod_logs)

/* Close *@ret after a failure too. */
bool cod_logs_open(const struct cod_logs_request *request, struct cod_logs_reader *ret, struct cod_error *err);
/* Each read after the first gives only what is new. */
bool cod_logs_read(struct cod_logs_reader *reader, struct cod_logs *ret, struct cod_error *err);
/* Sleeps until the provider may be asked again. False when interrupted. */
bool cod_logs_wait(const struct cod_logs_reader *reader);
void cod_logs_close(struct cod_logs_reader *reader);
