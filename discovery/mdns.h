/* The head as the mDNS service cod-ID._cod._tcp.local, through an embedded Avahi. */
#pragma once

#include "common/net.h"

/* Waits up to @timeout_ms for the head of the cluster @id. */
bool cod_mdns_find(const char *id, int64_t timeout_ms, char ret_address[INET_ADDRSTRLEN], struct cod_error *err);

struct cod_announcement;

/* Answers for the head, from a thread of its own, until it is freed. */
bool cod_mdns_announce(const char *id, const char *cluster, struct cod_announcement **ret, struct cod_error *err);
void cod_announcement_free(struct cod_announcement *announcement);
COD_DEFINE_CLEANUP(struct cod_announcement *, cod_announcement_free)
