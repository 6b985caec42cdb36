/* The head as the mDNS service cod-ID._cod._tcp.local, on the host cod-ID.local. */
#pragma once

#include "common/net.h"

#define COD_MDNS_HOST "cod-%s.local"

/* Waits up to @timeout_ms for the head of the cluster @id. If several answer, @address moves on to another one. */
bool cod_mdns_find(const char *id, int64_t timeout_ms, char address[INET_ADDRSTRLEN], struct cod_error *err);

struct cod_announcement;

/* Answers for the head, from an embedded Avahi with a thread of its own, until it is freed. */
bool cod_mdns_announce(const char *id, const char *cluster, struct cod_announcement **ret, struct cod_error *err);
void cod_announcement_free(struct cod_announcement *announcement);
COD_DEFINE_CLEANUP(struct cod_announcement *, cod_announcement_free)
