/* What providers share whose machines live under a supervisor on this host: their group operations, and more. */
#pragma once

#include "providers/provider.h"

#define COD_SANDBOX_HEAD "head" /* the head's instance id */

extern const struct cod_group_operations cod_sandbox_groups;

/* Starts the cluster's supervisor unless it runs. It shows @image, a file or a folder, to its machines. */
bool cod_sandbox_open(const struct cod_cluster *cluster, const char *image, struct cod_error *err);
/* Takes over @request. */
bool cod_sandbox_call(const struct cod_cluster *cluster, json_t *request, json_t **ret_answer, struct cod_error *err);

/* These fit the provider table. */
bool cod_sandbox_stop(struct cod_cluster *cluster, struct cod_error *err);
bool cod_sandbox_destroy(struct cod_cluster *cluster, struct cod_error *err);
bool cod_sandbox_console(const struct cod_cluster *cluster, const char *instance, char **ret_text,
                         struct cod_error *err);
void cod_sandbox_enter(const struct cod_cluster *cluster, const char *instance, const char *user,
                       struct cod_strings *argv);
void cod_sandbox_dial(const struct cod_cluster *cluster, const char *address, struct cod_strings *argv);
