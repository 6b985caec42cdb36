/* Where a machine's node config comes from, and what the machine owes the cloud that it runs on. */
#include "cluster/protocol.h"
#include "cluster/user_data.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"
#include "discovery/metadata_service.h"
#include "discovery/discovery.h"
#include "discovery/nocloud.h"

#include <pwd.h>

#define BOOT_PATIENCE_MS (5 * COD_MINUTE) /* the network may come up late */
#define GUARD_TABLE "inet cod_metadata"
#define DIVERSION_TABLE "ip cod_identity"

static bool set_instance(struct cod_platform *platform, const char *instance, const char *source, struct cod_error *err)
{
	if (!cod_instance_is_valid(instance))
		return cod_fail(err, COD_ERROR_INVALID, "%s: the instance id may hold only letters, digits and . _ -", source);
	platform->instance = cod_copy(instance);
	return true;
}

static bool gather_facts(struct cod_platform *platform, struct cod_facts *facts, struct cod_error *err)
{
	if (cod_nocloud_describe(facts, err))
		return !facts->instance || set_instance(platform, facts->instance, "the NoCloud disk", err);
	if (err->kind != COD_ERROR_NOT_FOUND || !(platform->metadata = cod_metadata_detect()))
		return false;

	const struct cod_metadata_service *cloud = platform->metadata->cloud;
	cod_metadata_allow(platform->metadata, BOOT_PATIENCE_MS);
	if (!cloud->describe(platform->metadata, facts, err)) {
		if (err->kind == COD_ERROR_NOT_FOUND) /* a service that fails has not said that there is no node config */
			err->kind = COD_ERROR_FAILED;
		return false;
	}
	if (!set_instance(platform, facts->instance, cloud->name, err))
		return false;
	cod_log("this is the instance %s on %s", platform->instance, cloud->name);
	return true;
}

/* The user-data wins over a seed file, which cloud-init may have written on the machine whose disk was copied. */
static bool ask_provider(struct cod_platform *platform, struct cod_error *err)
{
	cod_cleanup(cod_facts_free) struct cod_facts facts = { 0 };
	json_auto_t *config = NULL;
	if (!gather_facts(platform, &facts, err))
		return false;
	platform->ssh_keys = cod_take(facts.ssh_keys);
	if (!cod_user_data_read(&facts.user_data, &config, &platform->has_foreign_user_data, err))
		return false;
	cod_node_config_free(&platform->config);
	return cod_node_config_parse(config, &platform->config, err) || cod_fail_within(err, "the user-data");
}

static bool learn(struct cod_platform *platform, struct cod_error *err)
{
	if (!cod_node_config_load(COD_SEED_PATH, &platform->config, err) && err->kind != COD_ERROR_NOT_FOUND)
		return false;
	const char *instance = cod_json_text(platform->config.json, "instance");
	if (*instance)
		return set_instance(platform, instance, COD_SEED_PATH, err);
	return ask_provider(platform, err) || (err->kind == COD_ERROR_NOT_FOUND && platform->config.json);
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
	cod_node_config_free(&platform->config);
	free(platform->instance);
	json_decref(platform->ssh_keys);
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

	const struct cod_metadata_service *cloud = platform->metadata->cloud;
	cod_autofree char *allowed = user && user->pw_uid ? cod_format("0, %u", user->pw_uid) : cod_copy("0");
	cod_autofree char *verdict = cod_format("tcp dport { %s } meta skuid != { %s } reject with tcp reset",
	                                        cloud->guarded.ports, allowed);
	/* One transaction, so that a repeat leaves no moment unguarded. Only a table that exists can be deleted. */
	cod_autofree char *rules =
		cod_format("add table " GUARD_TABLE "; delete table " GUARD_TABLE "; "
	                   "add table " GUARD_TABLE "; "
	                   "add chain " GUARD_TABLE " output { type filter hook output priority 0; }; "
	                   "add rule " GUARD_TABLE " output ip daddr { %s } %s",
	                   cloud->guarded.ipv4, verdict);
	if (cloud->guarded.ipv6)
		cod_append(&rules, "; add rule " GUARD_TABLE " output ip6 daddr { %s } %s", cloud->guarded.ipv6,
		           verdict);
	/* A cloud role may let a job read the token by the cloud's API. Any address may be one of the head's. */
	cod_append(&rules, "; add rule " GUARD_TABLE " output tcp dport %d meta skuid != 0 reject with tcp reset",
	           COD_REGISTRAR_PORT);
	return cod_run(err, "nft", rules) || cod_fail_within(err, "cannot close the metadata service to users");
}

/* It comes before the guard, which then sees the new address. Whatever is not diverted is still rejected. */
bool cod_platform_divert_jobs(int port, struct cod_error *err)
{
	cod_autofree char *rules = cod_format(
		"add table " DIVERSION_TABLE "; delete table " DIVERSION_TABLE "; add table " DIVERSION_TABLE "; "
		"add chain " DIVERSION_TABLE " output { type nat hook output priority -100; }; "
		"add rule " DIVERSION_TABLE " output ip daddr " COD_METADATA_ADDRESS
		" tcp dport 80 meta skuid != 0 redirect to :%d",
		port);
	return cod_run(err, "nft", rules) || cod_fail_within(err, "cannot give jobs this machine's cloud identity");
}

const char *const *cod_platform_own_disks(const struct cod_platform *platform)
{
	static const char *const marked[] = { "/dev/disk/by-id/virtio-" COD_SCRATCH_SERIAL "*", NULL };
	return platform->metadata ? platform->metadata->cloud->own_disks : marked;
}

bool cod_platform_report_ready(struct cod_platform *platform, struct cod_error *err)
{
	struct cod_metadata *metadata = platform->metadata;
	if (!metadata || !metadata->cloud->report_ready)
		return true;
	cod_metadata_allow(metadata, BOOT_PATIENCE_MS);
	return metadata->cloud->report_ready(metadata, err) || cod_fail_within(err, "cannot report this machine ready");
}
