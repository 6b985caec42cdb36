/* Errors gain context on the way up, and are printed once, by the program. */
#pragma once

#include "common/base.h"

#define COD_EXIT_FAILURE 1
#define COD_EXIT_USAGE 2

struct cod_error {
	int code;   /* an errno value, for programs */
	bool usage; /* the command line or a setting is wrong */
	char message[4096];
};

/* Records a failure. The message is for the operator and must hold no secret; %m works. */
void cod_error_set(struct cod_error *err, int code, bool usage, const char *format, ...) COD_PRINTF(4);
void cod_error_prefix(struct cod_error *err, const char *format, ...) COD_PRINTF(2);
void cod_error_append(struct cod_error *err, const char *format, ...) COD_PRINTF(2);

static inline bool cod_false(void)
{
	return false;
}

/* These are false, so that a caller fails in one line; macros, so that the static analyser knows it. */
#define cod_fail(err, code, ...) (cod_error_set(err, code, false, __VA_ARGS__), cod_false())
#define cod_fail_usage(err, ...) (cod_error_set(err, EINVAL, true, __VA_ARGS__), cod_false())
/* Puts "context: " before the message that @err already holds. */
#define cod_fail_within(err, ...) (cod_error_prefix(err, __VA_ARGS__), cod_false())

/* Prints the error, and returns the exit status that it calls for. */
int cod_error_report(const struct cod_error *err);
