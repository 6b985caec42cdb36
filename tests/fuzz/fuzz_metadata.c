/* A machine learning what it is from a NoCloud disk or a cloud's metadata service, and relaying a job's request. */
#include "cluster/protocol.h"
#include "discovery/discovery.h"
#include "discovery/metadata.h"
#include "discovery/relay.h"
#include "tests/fuzz/fuzz.h"

#include <arpa/inet.h>
#include <sys/mount.h>

STAND_IN(mount);
int stand_in_mount(const char *device, const char *place, const char *type, unsigned long flags, const void *data)
{
	(void)device, (void)place, (void)type, (void)data;
	fuzz_check(flags & MS_RDONLY);
	return 0;
}

STAND_IN(umount2);
int stand_in_umount2(const char *place, int flags)
{
	(void)place, (void)flags;
	return 0;
}

/* The piece is "METHOD TARGET". */
static void relay(const struct cod_metadata *metadata, const struct fuzz_piece *request)
{
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	cod_autofree char *text = cod_copy(request->body.data);
	struct cod_error err = { 0 };
	char *target = text, *method = strsep(&target, " ");
	if (!target || !cod_metadata_relay(metadata, method, target, &request->headers, &reply, &err))
		return;
	fuzz_check(!strpbrk(target, " \r\n#\\"));
	target[strcspn(target, "?")] = '\0';
	fuzz_check(*target == '/' && !cod_matches(target, ".*/\\.\\.(/.*)?") && !strstr(target, "/attributes/"));
}

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	cod_cleanup(cod_platform_free) struct cod_platform platform = { 0 };
	struct cod_error err = { 0 };
	if (!fuzz_explained(cod_platform_learn(&platform, &err), &err))
		return;
	fuzz_check(!platform.instance || cod_matches(platform.instance, "[A-Za-z0-9._-]+"));
	cod_each (key, platform.ssh_keys)
		fuzz_check(cod_matches(*key, "(ssh|ecdsa|sk)-[ -~\t]+"));

	char address[INET_ADDRSTRLEN] = "";
	if (platform.config.discovery != COD_DISCOVERY_MDNS &&
	    fuzz_explained(cod_discovery_find_head(&platform, address, &err), &err))
		fuzz_check(inet_pton(AF_INET, address, &(struct in_addr){ 0 }) == 1);
	fuzz_explained(cod_platform_report_ready(&platform, &err), &err);
	if (!platform.metadata)
		return;

	bool given;
	const struct fuzz_piece *request = fuzz_answer("a job asks");
	fuzz_explained(cod_metadata_read_notice(platform.metadata, &given, &err), &err);
	if (request)
		relay(platform.metadata, request);
}
