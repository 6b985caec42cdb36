/*
 * The end of each node's log, kept for when the node has gone. A machine has one file, of at most a message's size.
 * @folder is COD_NODE_LOGS_FOLDER but in tests.
 */
#pragma once

#include "cluster/node_log_api.h"
#include "head/roster/roster.h"

#define COD_NODE_LOGS_FOLDER COD_MACHINE_STATE "/node-logs"
#define COD_GONE_LOGS_KEPT 2000

/* Makes the folder, which only root and the daemon can enter. It needs root. */
bool cod_node_logs_prepare(struct cod_error *err);
/* A failure is ignored, as the node sends its log again. */
void cod_node_logs_store(const char *folder, const struct cod_member *member, char *text);
/* Removes the oldest logs of the machines that are not among @members, so that @kept of those stay. */
void cod_node_logs_prune(const char *folder, const struct cod_members *members, size_t kept);
bool cod_node_logs_find(const char *folder, const struct cod_node_log_request *request, struct cod_node_log *ret,
                        struct cod_error *err);

/* The handler of cod_route_node_log. */
bool cod_node_logs_run(const void *request, void *reply, struct cod_error *err);
