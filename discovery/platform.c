/* Where a machine's node config comes from, and what the machine does about its metadata service. */
#include "cluster/identifiers.h"
#include "cluster/protocol.h"
#include "cluster/user_data.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "discovery/discovery.h"
#include "discovery/metadata_service.h"
#include "discovery/nocloud.h"

#include <pwd.h>

#define BOOT_PATIENCE_MS (5 * COD_MINUTE) /* the network may come up late */
#define GUARD_TABLE "inet cod_metadata"
#define DIVERSION_TABLE "ip cod_identity"

static bool set_instance(struct cod_platform *platform, const char *instance, const char *source, struct cod_error *err)
{
	if (!cod_instance_is_valid(instance))
		return cod_fail(err, COD_ERROR_INVALID, "%s: the instance id may hold only letters, digits and . _ -",
		                source);
	platform->instance = cod_copy(instance);
	return true;
}

static bool ask_metadata_service(struct cod_platform *platform, struct cod_facts *facts, struct cod_error *err)
{
	const struct cod_metadata_service *service = platform->metadata->service;
	cod_metadata_allow(platform->metadata, BOOT_PATIENCE_MS);
	if (!service->describe(platform->metadata, facts, err)) {
		if (err->kind ==
		    COD_ERROR_NOT_FOUND) /* A service that fails has not said that there is no node config. */
			err->kind = COD_ERROR_FAILED;
		return false;
	}

	if (!set_instance(platform, facts->instance, service->name, err))
		return false;

	cod_log("this is the instance %s on %s", platform->instance, service->name);
	return true;
}

static bool gather_facts(struct cod_platform *platform, struct cod_facts *facts, struct cod_error *err)
{
	if (cod_nocloud_describe(facts, err))
		return !facts->instance || set_instance(platform, facts->instance, "the NoCloud disk", err);
	if (err->kind != COD_ERROR_NOT_FOUND)
		return false;

	platform->metadata = cod_metadata_detect();
	if (!platform->metadata)
		return false;

	return ask_metadata_service(platform, facts, err);
}

/* The user-data wins over a seed file, which cloud-init may have written on the machine whose disk was copied. */
static bool ask_provider(struct cod_platform *platform, struct cod_error *err)
{
	cod_cleanup(cod_facts_free) struct cod_facts facts = { 0 };
	if (!gather_facts(platform, &facts, err))
		return false;
	cod_strings_extend(&platform->ssh_keys, cod_strings_argv(&facts.ssh_keys));

	cod_autofree char *config = NULL;
	if (!cod_user_data_read(&facts.user_data, &config, &platform->has_foreign_user_data, err))
		return false;

	cod_node_config_clear(&platform->config);
	if (!cod_schema_parse(&cod_node_config_schema, config, strlen(config), &platform->config, err))
		return cod_fail_within(err, "the user-data");
	return true;
}

static bool learn(struct cod_platform *platform, struct cod_error *err)
{
	bool has_seed = cod_node_config_load(COD_SEED_PATH, &platform->config, err);
	if (!has_seed && err->kind != COD_ERROR_NOT_FOUND)
		return false;
	if (!cod_is_empty(platform->config.instance))
		return set_instance(platform, platform->config.instance, COD_SEED_PATH, err);

	if (ask_provider(platform, err))
		return true;
	return has_seed && err->kind == COD_ERROR_NOT_FOUND;
}

bool cod_platform_learn(struct cod_platform *ret, struct cod_error *err)
{
	struct cod_platform platform = { 0 };
	if (!learn(&platform, err)) {
		cod_platform_free(&platform);
		return false;
	}
	*ret = platform;
	return true;
}

void cod_platform_free(struct cod_platform *platform)
{
	cod_node_config_clear(&platform->config);
	free(platform->instance);
	cod_strings_free(&platform->ssh_keys);
	cod_metadata_freep(&platform->metadata);
	*platform = (struct cod_platform){ 0 };
}

bool cod_platform_guard(const struct cod_platform *platform, const char *also_user, struct cod_error *err)
{
	if (!platform->metadata)
		return true;

	const struct passwd *user = also_user ? getpwnam(also_user) : NULL;
	if (also_user && !user)
		return cod_fail(err, COD_ERROR_INVALID, "the image has no user named %s", also_user);

	const struct cod_metadata_service *service = platform->metadata->service;
	cod_autofree char *allowed = user && user->pw_uid ? cod_format("0, %u", user->pw_uid) : cod_copy("0");
	cod_autofree char *verdict = cod_format("tcp dport { %s } meta skuid != { %s } reject with tcp reset",
	                                        service->guarded.ports, allowed);

	/* It is one transaction, so that a repeat leaves no moment unguarded. Only a table that exists can be deleted.
	 */
	cod_autofree char *rules =
		cod_format("add table " GUARD_TABLE "; delete table " GUARD_TABLE "; "
	                   "add table " GUARD_TABLE "; "
	                   "add chain " GUARD_TABLE " output { type filter hook output priority 0; }; "
	                   "add rule " GUARD_TABLE " output ip daddr { %s } %s",
	                   service->guarded.ipv4, verdict);
	if (service->guarded.ipv6)
		cod_append(&rules, "; add rule " GUARD_TABLE " output ip6 daddr { %s } %s", service->guarded.ipv6,
		           verdict);

	/* A cloud role may let a job read the token by the cloud's API. Any address may be one of the head's. */
	cod_append(&rules, "; add rule " GUARD_TABLE " output tcp dport %d meta skuid != 0 reject with tcp reset",
	           COD_REGISTRAR_PORT);

	if (!cod_run(err, "nft", rules))
		return cod_fail_within(err, "cannot close the metadata service to users");
	return true;
}

/* This chain comes before the guard, which then sees the new address. Whatever is not diverted is still rejected. */
bool cod_platform_divert_jobs(int port, struct cod_error *err)
{
	cod_autofree char *rules = cod_format(
		"add table " DIVERSION_TABLE "; delete table " DIVERSION_TABLE "; add table " DIVERSION_TABLE "; "
		"add chain " DIVERSION_TABLE " output { type nat hook output priority -100; }; "
		"add rule " DIVERSION_TABLE " output ip daddr " COD_METADATA_ADDRESS
		" tcp dport 80 meta skuid != 0 redirect to :%d",
		port);

	if (!cod_run(err, "nft", rules))
		return cod_fail_within(err, "cannot give jobs this machine's cloud identity");
	return true;
}

const char *const *cod_platform_own_disks(const struct cod_platform *platform)
{
	static const char *const marked[] = { "/dev/disk/by-id/virtio-" COD_SCRATCH_SERIAL "*", NULL };
	return platform->metadata ? platform->metadata->service->own_disks : marked;
}

bool cod_platform_report_ready(struct cod_platform *platform, struct cod_error *err)
{
	struct cod_metadata *metadata = platform->metadata;
	if (!metadata || !metadata->service->report_ready)
		return true;

	cod_metadata_allow(metadata, BOOT_PATIENCE_MS);
	if (!metadata->service->report_ready(metadata, err))
		return cod_fail_within(err, "cannot report this machine ready");
	return true;
}
