/* A cluster with its provider, and the ways to run something on its machines. */
#pragma once

#include "providers/provider.h"

struct cod_remote {
	struct cod_cluster *cluster;
	const struct cod_provider *provider;
};

#define cod_autoremote cod_cleanup(cod_remote_close)

/*
 * @name and @lock are as for cod_cluster_open(). With "provider" among @flags, a cluster that has no record here is
 * looked for on that cloud.
 */
bool cod_remote_open(const char *name, const json_t *flags, bool lock, struct cod_remote *ret, struct cod_error *err);
/* For a command that needs no spec and no keys: a cluster whose record cannot be restored is opened all the same. */
bool cod_remote_open_even_damaged(const char *name, const json_t *flags, bool lock, struct cod_remote *ret,
                                  struct cod_error *err);
void cod_remote_close(struct cod_remote *remote);

bool cod_remote_list(const struct cod_remote *remote, json_t **ret_machines, struct cod_error *err);
/* Fails, saying what to do, unless the head is running. */
bool cod_remote_head(const struct cod_remote *remote, json_t **ret_head, struct cod_error *err);

/* A command line that runs @command on @machine as @user, with its arguments and streams unchanged. */
bool cod_remote_command(const struct cod_remote *remote, const json_t *machine, const char *user,
                        const char *const *command, struct cod_strings *ret_argv, struct cod_error *err);
/* Runs cod-head on the head with @words, and reads its answer. */
bool cod_remote_ask_head(const struct cod_remote *remote, const char *const *words, json_t **ret_answer,
                         struct cod_error *err);
/* The same for a command that answers nothing, and may take @timeout_ms. */
bool cod_remote_tell_head(const struct cod_remote *remote, const char *const *words, int64_t timeout_ms,
                          struct cod_error *err);
/* Sets the standing of @instances (active, retiring or gone); the answer, if wanted, is the roster after that. */
bool cod_remote_mark(const struct cod_remote *remote, const char *standing, const json_t *instances,
                     json_t **ret_answer, struct cod_error *err);
