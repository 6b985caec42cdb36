#include "head/names.h"

#include "common/log.h"

#include <arpa/nameser.h>
#include <event2/dns_struct.h>
#include <linux/filter.h>
#include <netinet/udp.h>

/* Names and addresses are reused, so nobody is to cache them. */
#define TTL 0

static int answer_address(struct evdns_server_request *request, const struct evdns_server_question *question,
                          struct cod_roster *roster)
{
	cod_autofree char *name = cod_lower(cod_copy(question->name));
	struct cod_member member;
	struct cod_error err;
	if (!cod_roster_find(roster, COD_BY_NAME, name, &member, &err))
		return err.kind == COD_ERROR_NOT_FOUND && !strchr(name, '.') ? DNS_ERR_NOTEXIST : DNS_ERR_REFUSED;
	struct in_addr address;
	if (question->type == EVDNS_TYPE_A && inet_pton(AF_INET, member.address, &address) == 1)
		evdns_server_request_add_a_reply(request, question->name, 1, &address, TTL);
	return DNS_ERR_NONE;
}

static int answer_name(struct evdns_server_request *request, const struct evdns_server_question *question,
                       struct cod_roster *roster)
{
	char part[4][4];
	if (sscanf(question->name, "%3[0-9].%3[0-9].%3[0-9].%3[0-9].", part[3], part[2], part[1], part[0]) != 4)
		return DNS_ERR_REFUSED;
	cod_autofree char *address = cod_format("%s.%s.%s.%s", part[0], part[1], part[2], part[3]);
	struct cod_member member;
	if (!cod_roster_find(roster, COD_BY_ADDRESS, address, &member, &(struct cod_error){ 0 }))
		return DNS_ERR_REFUSED;
	evdns_server_request_add_ptr_reply(request, NULL, question->name, member.name, TTL);
	return DNS_ERR_NONE;
}

static int answer_host_key(struct evdns_server_request *request, const struct evdns_server_question *question,
                           const struct cod_head *head)
{
	cod_autofree char *key = cod_equal(question->name, COD_HEAD_NAME)
	                                 ? cod_copy(head->config.keys.ssh_host_key.public_key ?: "")
	                                 : cod_roster_host_key(head->roster, question->name);
	size_t length = strlen(key);
	if (length == 0 || length > UINT8_MAX)
		return strchr(question->name, '.') ? DNS_ERR_REFUSED : DNS_ERR_NOTEXIST;
	cod_autofree char *text = cod_format("%c%s", (int)length, key);
	evdns_server_request_add_reply(request, EVDNS_ANSWER_SECTION, question->name, EVDNS_TYPE_TXT, EVDNS_CLASS_INET,
	                               TTL, (int)length + 1, false, text);
	return DNS_ERR_NONE;
}

static void on_query(struct evdns_server_request *request, void *context)
{
	const struct cod_head *head = context;
	struct cod_roster *roster = head->roster;
	int result = DNS_ERR_FORMAT;
	if (request->nquestions == 1 && request->questions[0]->type == EVDNS_TYPE_PTR)
		result = answer_name(request, request->questions[0], roster);
	else if (request->nquestions == 1 && request->questions[0]->type == EVDNS_TYPE_TXT)
		result = answer_host_key(request, request->questions[0], head);
	else if (request->nquestions == 1)
		result = answer_address(request, request->questions[0], roster);
	/* glibc distrusts an empty answer that is not authoritative. */
	evdns_server_request_set_flags(request, result == DNS_ERR_REFUSED ? 0 : EVDNS_FLAGS_AA);
	if (evdns_server_request_respond(request, result) < 0)
		evdns_server_request_drop(request);
}

/* libevent 2.1.12 crashes on a query that ends within its header. */
static void drop_short_queries(int fd)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, sizeof(struct udphdr) + NS_HFIXEDSZ, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { COD_COUNT(steps), steps };
	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0)
		cod_log("cannot filter DNS queries: %m");
}

struct evdns_server_port *cod_names_serve(struct event_base *base, int fd, struct cod_head *head)
{
	drop_short_queries(fd);
	return cod_must(evdns_add_server_port_with_base(base, fd, 0, on_query, head));
}
