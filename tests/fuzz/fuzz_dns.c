/* The answers that a node takes: a host key in a TXT record, and the head's address by mDNS. */
#include "common/net.h"
#include "discovery/mdns.h"
#include "firstboot/commands.h"
#include "tests/fuzz/fuzz.h"

#include <arpa/inet.h>
#include <poll.h>
#include <resolv.h>

#define NAME "compute-1"
#define TRIED "10.0.0.9"

static size_t copy_answer(const char *label, void *buffer, size_t room, size_t *ret_whole)
{
	const struct fuzz_piece *piece = fuzz_answer(label);
	*ret_whole = piece ? piece->body.size : 0;
	size_t size = (size_t)cod_min((int64_t)*ret_whole, (int64_t)room);
	memcpy(buffer, piece ? piece->body.data : "", size);
	return size;
}

/* Like the real one, it gives the whole size of an answer that does not fit. */
STAND_IN(res_query);
int stand_in_res_query(const char *name, int class, int type, unsigned char *answer, int room)
{
	(void)name, (void)class, (void)type;
	size_t whole;
	return copy_answer("txt", answer, (size_t)room, &whole) ? (int)whole : -1;
}

STAND_IN(recv);
ssize_t stand_in_recv(int fd, void *packet, size_t room, int flags)
{
	(void)fd, (void)flags;
	size_t whole;
	return (ssize_t)copy_answer("mdns", packet, room, &whole);
}

STAND_IN(poll);
int stand_in_poll(struct pollfd *watches, nfds_t count, int timeout_ms)
{
	(void)watches, (void)count;
	fuzz_check(timeout_ms >= 0);
	fuzz_pass_time(timeout_ms);
	return fuzz_can_answer("mdns");
}

/* With none, no query is sent. */
STAND_IN(cod_net_interfaces);
void stand_in_cod_net_interfaces(struct cod_interfaces *ret)
{
	(void)ret;
}

/* ssh reads what this prints as known_hosts, so it must be one line about the host that was asked for. */
static void ask_for_host_key(void)
{
	cod_autofree char *printed = NULL;
	size_t size;
	FILE *own = stdout;
	stdout = cod_must(open_memstream(&printed, &size));
	struct cod_arguments arguments = { .verb = &cod_firstboot_host_key_verb,
		                           .words = (char *[]){ NAME, NULL },
		                           .word_count = 1 };
	bool done = cod_firstboot_host_key_verb.run(&arguments, &(struct cod_error){ 0 });
	fclose(stdout);
	stdout = own;
	fuzz_check(done && cod_matches(printed, "(" NAME " (ssh|ecdsa|sk)-[!-~]* [A-Za-z0-9+/=]+( [^\r\n]*)?\n)?"));
}

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	char address[INET_ADDRSTRLEN] = TRIED;
	struct cod_error err = { 0 };
	ask_for_host_key();
	if (fuzz_explained(cod_mdns_find("aaaaaaaaaaaa", 100, address, &err), &err))
		fuzz_check(inet_pton(AF_INET, address, &(struct in_addr){ 0 }) == 1);
	else
		fuzz_check(cod_equal(address, TRIED));
}
