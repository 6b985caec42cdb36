#include "firstboot/node_boot.h"

#include "cluster/slurm_settings.h"
#include "common/clock.h"
#include "common/log.h"
#include "discovery/hardware.h"
#include "firstboot/cloud_init.h"
#include "firstboot/existing/owner_policy.h"
#include "firstboot/metadata_proxy.h"
#include "firstboot/resources.h"
#include "firstboot/shared_steps.h"
#include "system/project_groups.h"
#include "system/setup.h"
#include "system/setup_directory.h"
#include "system/used_ids.h"
#include "system/volumes.h"

#define RETRY_MIN_MS 4
#define RETRY_MAX_MS (3 * COD_SECOND)
#define REFUSED_RETRY_MS (5 * COD_SECOND)
#define JOINED_MARK COD_MACHINE_RUN "/joined" /* tells a restart of firstboot from a boot */

/* The head tells of no group if that has been removed meanwhile. */
static const struct cod_group *group_of(const struct cod_boot *boot)
{
	static const struct cod_group none;
	return boot->setup->group ?: &none;
}

static bool describe_self(struct cod_boot *boot, struct cod_error *err)
{
	const struct cod_node_config *config = &boot->host.platform.config;
	struct cod_join *join = &boot->node->join;
	join->has_booted = boot->host.kind == COD_MACHINE_CONTAINER || !cod_file_exists(JOINED_MARK);
	join->introduction.secret = cod_copy(config->token.secret);
	join->introduction.group = cod_copy(config->group);
	return cod_hardware_measure("", &join->shape, err);
}

static bool make_host_key(struct cod_boot *boot, struct cod_error *err)
{
	return cod_setup_host_key(NULL, &boot->node->join.host_key, err);
}

static bool provider_offers_keys(const struct cod_boot *boot)
{
	return boot->host.platform.ssh_keys.count > 0;
}

/* With a key from the provider, a node that never joins can still be looked into. */
static bool start_sshd_early(struct cod_boot *boot, struct cod_error *err)
{
	return cod_setup_ssh(&boot->host, NULL, err);
}

static bool load_credential(struct cod_boot *boot, struct cod_error *err)
{
	return cod_registration_open(&boot->host, &boot->node->link, err);
}

static bool introduce_self(struct cod_boot *boot, struct cod_error *err)
{
	struct cod_node *node = boot->node;
	cod_set_text(&node->join.introduction.name, node->link.credential.name);
	return cod_registration_introduce(&boot->host, &node->join.introduction, err);
}

void cod_node_boot_complain(struct cod_node *node, const struct cod_error *failure)
{
	/* Figures, such as a duration, do not make a reason a new one. */
	char gist[sizeof(node->complaint)];
	char *end = gist;
	for (const char *at = failure->message; *at; at++)
		if (*at < '0' || *at > '9')
			*end++ = *at;
	*end = '\0';

	if (failure->kind != COD_ERROR_INTERRUPTED && strcmp(gist, node->complaint) != 0)
		cod_log("%s; trying again", failure->message);
	strcpy(node->complaint, gist);
}

/* It tries for as long as it takes: the head may boot later, move, or learn of this node's group. */
static bool find_head_and_join(struct cod_boot *boot, struct cod_error *err)
{
	struct cod_node *node = boot->node;
	cod_join_reply_clear(&node->welcome);

	struct cod_backoff backoff = { RETRY_MIN_MS, RETRY_MAX_MS };
	while (cod_check_interrupt(err)) {
		if (cod_discovery_find_head(&boot->host.platform, node->link.head, err)) {
			cod_boot_enter(boot, "join");
			if (cod_registration_call(&node->link, &cod_route_join, &node->join, &node->welcome, err))
				return true;
		} else if (err->kind == COD_ERROR_INVALID) {
			return false;
		}

		cod_node_boot_complain(node, err);
		if (err->kind == COD_ERROR_PERMISSION)
			backoff.next_ms = REFUSED_RETRY_MS;
		cod_backoff_sleep(&backoff);
		cod_boot_enter(boot, "find");
	}
	return false;
}

static bool take_welcome(struct cod_boot *boot, struct cod_error *err)
{
	struct cod_node *node = boot->node;
	cod_log("joined the head at %s as %s", node->link.head, node->welcome.name);
	node->join.has_booted = false;

	if (!cod_owner_policy_trim_setup(&boot->host, &node->welcome.setup, err))
		return false;
	cod_node_setup_begin(&node->setup, &node->welcome.setup);

	return cod_file_put(JOINED_MARK, "", 0600, err);
}

static bool set_clock(struct cod_boot *boot, struct cod_error *err)
{
	return cod_setup_clock(boot->node->welcome.times.clock_ms, boot->node->link.round_trip_ms, err);
}

static bool keep_name(struct cod_boot *boot, struct cod_error *err)
{
	return cod_registration_keep_name(&boot->node->link, boot->node->welcome.name, err);
}

bool cod_node_boot_set_names(struct cod_boot *boot, struct cod_error *err)
{
	const struct cod_node *node = boot->node;
	char own_address[INET_ADDRSTRLEN];
	if (!cod_net_address_towards(node->link.head, own_address, err))
		return false;
	return cod_setup_names(&boot->host, node->welcome.name, own_address, node->link.head, err);
}

static bool let_admin_in(struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_setup_admin_password(boot->setup->admin_password_hash, err))
		return false;
	return cod_setup_ssh(&boot->host, &boot->setup->admin_keys, err);
}

static bool gate_logins(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	return cod_setup_job_gate(err);
}

static bool write_reboot_program(struct cod_boot *boot, struct cod_error *err)
{
	return cod_setup_reboot(&boot->host, err);
}

static bool start_munge(struct cod_boot *boot, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes key = { 0 };
	if (!cod_unbase64(boot->node->welcome.munge_key, &key, err))
		return false;
	return cod_setup_munge(&boot->host, &key, err);
}

static bool mount_shared_folders(struct cod_boot *boot, struct cod_error *err)
{
	return cod_setup_shared_folders(&boot->setup->shared_folders, err);
}

static bool make_users(struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_setup_users(&boot->setup->users, err))
		return false;
	return cod_setup_project_groups(&boot->setup->projects, err);
}

static bool join_directory(struct cod_boot *boot, struct cod_error *err)
{
	return cod_setup_directory(&boot->host, boot->setup->directory, err);
}

static bool place_slurm_files(struct cod_boot *boot, struct cod_error *err)
{
	return cod_embedded_files_place(&boot->setup->slurm_files, COD_SLURM_FOLDER, err);
}

static bool wants_scratch(const struct cod_boot *boot)
{
	return group_of(boot)->scratch;
}

static bool make_scratch(struct cod_boot *boot, struct cod_error *err)
{
	return cod_setup_scratch(&boot->host, &boot->setup->mounts, err);
}

static bool has_cloud_identity(const struct cod_boot *boot)
{
	return boot->host.platform.metadata && group_of(boot)->identity;
}

static bool start_metadata_proxy(struct cod_boot *boot, struct cod_error *err)
{
	(void)boot;
	return cod_metadata_proxy_start(err);
}

static bool measure(struct cod_boot *boot, struct cod_error *err)
{
	if (!cod_resources_measure(&boot->host, group_of(boot), &boot->node->shape, err))
		return false;

	boot->node->expected_gpus = cod_resources_expected_gpus(&boot->host, group_of(boot));
	return true;
}

static bool expects_gpus(const struct cod_boot *boot)
{
	return boot->node->expected_gpus > 0;
}

static bool await_gpus(struct cod_boot *boot, struct cod_error *err)
{
	return cod_resources_await_gpus(&boot->host, boot->node->expected_gpus, err);
}

static bool list_gpus(struct cod_boot *boot, struct cod_error *err)
{
	return cod_resources_list_gpus(group_of(boot), &boot->node->shape, err);
}

void cod_node_boot_list_accounts(struct cod_boot *boot)
{
	if (boot->host.kind == COD_MACHINE_EXISTING)
		return;

	cod_autopairs struct cod_pairs all = { 0 };
	cod_used_ids_foreign_accounts(&all);

	/* A directory service can list thousands, and a message is small, so only the last ones are kept. */
	struct cod_pairs *accounts = &boot->node->accounts;
	cod_pairs_free(accounts);
	size_t first = all.count > COD_NODE_ACCOUNTS_MAX ? all.count - COD_NODE_ACCOUNTS_MAX : 0;
	for (size_t i = first; i < all.count; i++)
		cod_pairs_add(accounts, all.items[i].key, all.items[i].value);
}

static bool ask_for_admission(struct cod_boot *boot, struct cod_error *err)
{
	(void)err;
	cod_node_boot_list_accounts(boot);
	boot->node->phase = COD_PHASE_PREPARED;
	return true;
}

/* Without -b, Slurm ignores a machine that booted before its Slurm node asked for one. Without -N, it keeps a domain.
 */
static bool start_slurmd(struct cod_boot *boot, struct cod_error *err)
{
	const struct cod_node *node = boot->node;
	const struct cod_group *group = boot->setup->group;
	cod_autofree char *features = group ? cod_group_features(group) : cod_copy(boot->host.platform.config.group);
	cod_autofree char *gres = cod_group_gres(group_of(boot), node->shape.gpus);
	cod_autofree char *traits = cod_format("Feature=%s%s%s", features, *gres ? " Gres=" : "", gres);

	const char *const *options =
		COD_ARGV("-b", "-Z", "-N", node->welcome.name, "--conf", traits, "--conf-server", COD_HEAD_NAME);
	return boot->host.services->start(COD_SLURMD, options, err);
}

/* clang-format off */
const struct cod_boot_step cod_node_boot_steps[] = {
	{ COD_STAGE_START,  "platform",     COD_ON_ALL,       .run = cod_shared_guard_metadata },
	{ COD_STAGE_START,  "platform",     COD_ON_ALL,       .run = cod_shared_report_ready },
	{ COD_STAGE_START,  "platform",     COD_ON_ALL,       .run = cod_shared_make_state_folder },
	{ COD_STAGE_START,  "platform",     COD_ON_ALL,       .run = describe_self },
	{ COD_STAGE_START,  "platform",     COD_ON_LAUNCHED,  .run = make_host_key },
	{ COD_STAGE_START,  "platform",     COD_ON_ALL,       .run = start_sshd_early,
	  .is_needed = provider_offers_keys },
	{ COD_STAGE_START,  "platform",     COD_ON_ALL,       .run = load_credential },

	{ COD_STAGE_JOIN,   COD_SAME_PHASE, COD_ON_ALL,       .run = introduce_self },
	/* This step goes back and forth between the phases "find" and "join". */
	{ COD_STAGE_JOIN,   "find",         COD_ON_ALL,       .run = find_head_and_join },
	{ COD_STAGE_JOIN,   "join",         COD_ON_ALL,       .run = take_welcome },

	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = set_clock },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = keep_name },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = cod_node_boot_set_names },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = let_admin_in },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_VM,        .run = gate_logins },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = write_reboot_program },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = start_munge },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = cod_shared_await_munge },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = mount_shared_folders },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = make_users },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = join_directory },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = place_slurm_files },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = make_scratch, .is_needed = wants_scratch },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_ALL,       .run = start_metadata_proxy,
	  .is_needed = has_cloud_identity },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = cod_shared_set_proxy },
	{ COD_STAGE_SETUP,  "prepare",      COD_ON_LAUNCHED,  .run = cod_cloud_init_prepare },
	{ COD_STAGE_SETUP,  "cloud-init",   COD_ON_LAUNCHED,  .run = cod_cloud_init_run_user_parts,
	  .is_needed = cod_cloud_init_has_user_parts },
	{ COD_STAGE_SETUP,  "mounts",       COD_ON_ALL,       .run = cod_shared_mount,
	  .is_needed = cod_shared_has_mounts },
	{ COD_STAGE_SETUP,  "hook",         COD_ON_ALL,       .run = cod_shared_run_hook,
	  .is_needed = cod_shared_hook_is_due },
	{ COD_STAGE_SETUP,  "mounts",       COD_ON_ALL,       .run = cod_shared_mount_again,
	  .is_needed = cod_shared_must_mount_again },
	/* The hook may have made users or groups. */
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_LAUNCHED,  .run = join_directory },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_ALL,       .run = measure },
	{ COD_STAGE_SETUP,  "gpus",         COD_ON_ALL,       .run = await_gpus, .is_needed = expects_gpus },
	{ COD_STAGE_SETUP,  COD_SAME_PHASE, COD_ON_ALL,       .run = list_gpus },
	{ COD_STAGE_SETUP,  "admit",        COD_ON_ALL,       .run = ask_for_admission },

	/* The group may have got another type of GPU since the boot. */
	{ COD_STAGE_SLURMD, COD_SAME_PHASE, COD_ON_ALL,       .run = list_gpus },
	{ COD_STAGE_SLURMD, "slurmd",       COD_ON_ALL,       .run = start_slurmd },
	{ 0 },
};
/* clang-format on */
