/* Follows mmdebstrap's output, so that a failure can be told by its cause rather than by the clean-up after it. */
#pragma once

#include "cluster/image.h"

/* A hook prints this and its script's file name: a number for a user's script, or the prefix and a feature. */
#define COD_SCRIPT_STARTS "cod: running "
#define COD_FEATURE_SCRIPT_PREFIX "with-"

struct cod_bootstrap_log {
	const struct cod_recipe *recipe;
	char *script; /* while a user's or a feature's script runs, what it is in words */
	char *output; /* of the current step */
	bool failed;
};

/* For a command's on_line(), with the log as its context. */
void cod_bootstrap_log_add(const char *line, void *log);
/* Replaces the error of a failed mmdebstrap with its cause, where that is known. It returns false. */
bool cod_bootstrap_log_explain(struct cod_bootstrap_log *log, struct cod_error *err);
void cod_bootstrap_log_free(struct cod_bootstrap_log *log);
