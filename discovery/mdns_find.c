/*
 * One-shot mDNS queries (RFC 6762, section 5.1), which the head's Avahi answers at once and by unicast. Resolving
 * through Avahi takes 0.1 s, and a whole second for a node that asks just after another has been answered.
 */
#include "common/clock.h"
#include "discovery/mdns.h"

#include <poll.h>
#include <resolv.h>

#define MDNS_GROUP 0xe00000fbU /* 224.0.0.251 */
#define MDNS_PORT 5353
#define PAUSE_MIN_MS 10
#define PAUSE_MAX_MS 1000
#define OTHER_ANSWER_MS 100

static void ask_everywhere(int fd, const unsigned char *query, size_t size)
{
	struct sockaddr_in group = { .sin_family = AF_INET,
		                     .sin_port = htons(MDNS_PORT),
		                     .sin_addr = { htonl(MDNS_GROUP) } };
	cod_cleanup(cod_interfaces_free) struct cod_interfaces interfaces = { 0 };
	cod_net_interfaces(&interfaces);

	cod_each (interface, interfaces) {
		struct ip_mreqn way = { .imr_ifindex = interface->index };
		if (setsockopt(fd, IPPROTO_IP, IP_MULTICAST_IF, &way, sizeof(way)) == 0)
			sendto(fd, query, size, MSG_DONTWAIT, &group, sizeof(group));
	}
}

static bool read_answer(int fd, const char *service, char ret_address[INET_ADDRSTRLEN])
{
	unsigned char packet[4096];
	ssize_t size = recv(fd, packet, sizeof(packet), MSG_DONTWAIT);
	ns_msg message;
	ns_rr record;
	if (size <= 0 || ns_initparse(packet, (int)size, &message) < 0)
		return false;

	/* Avahi sends the address of a service's host along with it. */
	bool is_about_service = false;
	bool has_address = false;
	for (int i = 0; ns_parserr(&message, ns_s_an, i, &record) == 0; i++) {
		is_about_service |= ns_rr_type(record) == ns_t_srv && strcasecmp(ns_rr_name(record), service) == 0;
		if (!has_address && ns_rr_type(record) == ns_t_a && ns_rr_rdlen(record) == NS_INADDRSZ)
			has_address = inet_ntop(AF_INET, ns_rr_rdata(record), ret_address, INET_ADDRSTRLEN);
	}
	return is_about_service && has_address;
}

bool cod_mdns_find(const char *id, int64_t timeout_ms, char address[INET_ADDRSTRLEN], struct cod_error *err)
{
	/* The name is known, so there is nothing to browse for, and other clusters are never seen. */
	cod_autofree char *service = cod_format(COD_MDNS_SERVICE, id);
	unsigned char query[NS_PACKETSZ];
	int size = res_mkquery(ns_o_query, service, ns_c_in, ns_t_srv, NULL, 0, NULL, query, sizeof(query));
	cod_autoclose int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (size < 0 || fd < 0)
		return cod_fail(err, COD_ERROR_FAILED, "cannot ask by mDNS: %m");

	bool answered = false;
	int64_t began = cod_now_ms();
	int64_t deadline = began + timeout_ms;
	int64_t ask_at = began;
	for (int64_t now = began; now < deadline && !cod_interrupted(); now = cod_now_ms()) {
		if (now >= ask_at) {
			ask_everywhere(fd, query, (size_t)size);
			ask_at = now + cod_min(PAUSE_MIN_MS + (now - began) / 2, PAUSE_MAX_MS);
		}

		struct pollfd watch = { .fd = fd, .events = POLLIN };
		if (poll(&watch, 1, (int)(cod_min(ask_at, deadline) - now)) <= 0)
			continue;

		char found[INET_ADDRSTRLEN];
		if (!read_answer(fd, service, found))
			continue;
		if (!cod_equal(found, address)) {
			memcpy(address, found, sizeof(found));
			return true;
		}

		/* That one has been tried. A false head must not hide the true one by answering first. */
		answered = true;
		deadline = cod_min(deadline, now + OTHER_ANSWER_MS);
		ask_at = deadline;
	}

	if (answered)
		return true;
	if (!cod_check_interrupt(err))
		return false;
	return cod_fail(err, COD_ERROR_UNREACHABLE, "no head answers to %s by mDNS", service);
}
