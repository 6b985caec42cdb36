/* The table of a cluster's settings. */
#include "cluster/budget.h"
#include "cluster/metrics_address.h"
#include "cluster/network_range.h"
#include "cluster/proxy.h"
#include "cluster/reach.h"
#include "cluster/spec.h"

#define DAY 86400

/* Each of these starts a row: the member, its key, and then what struct cod_flag has after the name. */
#define READ .read = cod_option_read
#define CLUSTER(member, key, ...) .field = COD_FIELD(struct cod_spec, member, key, READ), .flag = { key, __VA_ARGS__ }
#define GROUP(member, key, ...)                                                                                        \
	.field = COD_FIELD(struct cod_group, member, key, READ), .flag = { key, __VA_ARGS__ }, .scope = COD_OF_GROUP
#define LOCATION(member, key, ...)                                                                                     \
	.field = COD_FIELD(struct cod_location, member, key, READ), .flag = { key, __VA_ARGS__ },                      \
	.scope = COD_OF_LOCATION, .cloud_only = true
/* It has no key in JSON, so no head, backup or invitation can hold it. */
#define OWN(member, key, ...) .field = COD_FIELD(struct cod_spec, member, NULL), .flag = { key, __VA_ARGS__ }

#define BY_PROVIDER .implied = "depends on the provider"
#define HOME_SIZE                                                                                                      \
	COD_TEXT_OF(COD_DEFAULT_HOME_SIZE_GB) ", or " COD_TEXT_OF(COD_STATE_ONLY_HOME_GB) " with [mount /home]"
#define NAME_OR_ID .max = 1024, .rule = COD_NAME_OR_ID_RULE
#define RESOURCE .pattern = "[A-Za-z0-9/][A-Za-z0-9_.:/()-]*", NAME_OR_ID
#define IDENTITY .pattern = "[A-Za-z0-9/][A-Za-z0-9_.:/()@+=,-]*", NAME_OR_ID
#define DISK_SIZE .type = COD_OPTION_SIZE, .min = 4, .max = 65536, .cloud_only = true

const char *const cod_discovery_names[] = {
	[COD_DISCOVERY_AUTO] = "auto",
	[COD_DISCOVERY_STATIC] = "static",
	[COD_DISCOVERY_METADATA] = "metadata",
	[COD_DISCOVERY_MDNS] = "mdns",
	NULL,
};

const char *const cod_on_error_names[] = { [COD_ON_ERROR_CLEANUP] = "cleanup", [COD_ON_ERROR_ABORT] = "abort", NULL };

static const char *const secure_boot_names[] = {
	[COD_SECURE_BOOT_AUTO] = "auto",
	[COD_SECURE_BOOT_YES] = "yes",
	[COD_SECURE_BOOT_NO] = "no",
	NULL,
};

static bool check_network_range(const char *text, struct cod_error *err)
{
	char whole[COD_RANGE_SIZE];
	cod_range_format(cod_range_parse(text), whole);
	if (!cod_equal(text, whole))
		return cod_fail_usage(err, "%s is not the start of its range; give %s", text, whole);
	return true;
}

static bool check_tag(const char *text, struct cod_error *err)
{
	if (strncasecmp(text, "cod-", strlen("cod-")) == 0)
		return cod_fail_usage(err, "tags that start with cod- are cod's own");
	return true;
}

const struct cod_option cod_options[] = {
	{ .field = COD_FIELD(struct cod_group, nodes, "nodes", .always = true, .read = cod_option_read_nodes,
	                     .write = cod_option_write_nodes),
	  .flag = { "nodes", "N",
	            "how many nodes to start; an autoscaling group starts with min-nodes instead of the default", "5",
	            'n' },
	  .scope = COD_OF_GROUP,
	  .sticky = true,
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_COUNT,
	  .max = COD_NODES_MAX },
	{ CLUSTER(name, "name", "NAME", "the cluster's name", "mycluster"), .pattern = COD_NAME_PATTERN,
	  .rule = COD_NAME_RULE },
	{ CLUSTER(provider, "provider", "PROVIDER", "where the machines run: local, qemu, aws, azure, gcp or oci",
	          "local"),
	  .ignores_case = true, .pattern = COD_NAME_PATTERN, .rule = "the name of a provider, such as local" },
	{ CLUSTER(image, "image", "IMAGE", "the image to boot: a name from 'cod-image list', or a cloud's image id",
	          "default"),
	  .sticky = true, .change = COD_REPLACES_NODES, RESOURCE },
	{ CLUSTER(stock, "stock", "DISTRO",
	          "boot the cloud's own debian13 or ubuntu2404 image, and install Slurm at boot"),
	  .pattern = "debian13|ubuntu2404", .rule = "debian13 or ubuntu2404" },
	{ CLUSTER(package_url, "package-url", "URL",
	          "where stock images download cod's package, which 'cod-image package' makes"),
	  .launcher_only = true, .change = COD_IN_PLACE, .pattern = "https?://[A-Za-z0-9][]A-Za-z0-9._~:/?&=%+,@[-]*",
	  .rule = "a URL such as https://host/cod.tar.xz" },
	{ .field = COD_ENUM(struct cod_spec, discovery, "discovery", cod_discovery_names, READ),
	  .flag = { "discovery", "METHOD", "how nodes find the head: auto, static, metadata or mdns", "auto" },
	  .type = COD_OPTION_CHOICE,
	  .ignores_case = true,
	  .rule = "auto, static, metadata or mdns" },
	{ CLUSTER(lease_s, "lease", "TIME",
	          "how long a node may be unreachable before it is dropped and its jobs are requeued", "60s"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_DURATION, .min = 2, .max = DAY },
	{ .field = COD_LIST(struct cod_spec, user_data, "user-data", &cod_embedded_file_schema, READ),
	  .flag = { "user-data", "FILE", "your own cloud-config or script, for cloud-init to run", .repeats = true },
	  .launcher_only = true,
	  .type = COD_OPTION_USER_DATA },
	{ CLUSTER(admin_ssh_keys, "ssh-pub-key-path", "FILE",
	          "SSH public keys for the admin user cod, besides the key that cod generates"),
	  .sticky = true, .change = COD_IN_PLACE, .type = COD_OPTION_SSH_KEYS },
	{ CLUSTER(password_hash, "cluster-password", "PASSWORD", "the admin user's password on the serial console",
	          .secret = true),
	  .type = COD_OPTION_PASSWORD },
	{ .field = COD_ENUM(struct cod_spec, on_error, "on-error", cod_on_error_names, READ),
	  .flag = { "on-error", "ACTION",
	            "what a failed launch does: cleanup removes what it created, and abort keeps it", "cleanup" },
	  .type = COD_OPTION_CHOICE,
	  .ignores_case = true,
	  .change = COD_IN_PLACE,
	  .rule = "cleanup or abort" },
	{ CLUSTER(timeout_s, "timeout", "TIME", "how long a launch, a start or a scale waits for nodes", BY_PROVIDER),
	  .change = COD_IN_PLACE, .type = COD_OPTION_DURATION, .min = 1, .max = DAY },

	{ CLUSTER(with, "with", "FEATURE,...",
	          "software that the image must have: accounting, containers, directory, mpi, nvidia or rdma",
	          .heading = "Software and Slurm"),
	  .ignores_case = true, .change = COD_IN_PLACE, .type = COD_OPTION_LIST,
	  .pattern = "accounting|containers|directory|mpi|nvidia|rdma",
	  .rule = "accounting, containers, directory, mpi, nvidia or rdma" },
	{ CLUSTER(accounting, "accounting", NULL,
	          "run Slurm's accounting database, for job history, fair share and users' limits"),
	  .sticky = true, .change = COD_IN_PLACE, .type = COD_OPTION_SWITCH },
	{ .field = COD_LIST(struct cod_spec, slurm_files, "slurm-file", &cod_embedded_file_schema, READ),
	  .flag = { "slurm-file", "FILE", "a file to place beside slurm.conf on every machine", .repeats = true },
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_FILE },
	{ .field = COD_POINTER(struct cod_spec, head_hook, "head-hook", &cod_embedded_file_schema, READ),
	  .flag = { "head-hook", "FILE", "a script that the head runs as root at each boot, before Slurm starts" },
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_FILE },
	{ .field = COD_POINTER(struct cod_group, hook, "hook", &cod_embedded_file_schema, READ),
	  .flag = { "hook", "FILE", "a script that each node runs as root at each boot, before Slurm starts" },
	  .scope = COD_OF_GROUP,
	  .ambiguous = "whose hook is this? Use head-hook, or put hook into a [group NAME]",
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_FILE },
	{ CLUSTER(hook_timeout_s, "hook-timeout", "TIME", "how long a hook may take", "10m"), .change = COD_IN_PLACE,
	  .type = COD_OPTION_DURATION, .min = 1, .max = DAY / 4 },
	{ GROUP(is_default, "default", NULL,
	        "make this group the default partition, which the first group otherwise is"),
	  .unshared = "not every group can be the default; put this into one [group NAME]", .change = COD_IN_PLACE,
	  .type = COD_OPTION_SWITCH },
	{ GROUP(is_external, "external", NULL, "you start the group's machines yourself, with 'cod-image user-data'"),
	  .type = COD_OPTION_SWITCH },
	{ GROUP(time_limit, "time-limit", "TIME",
	        "the partition's time limit for a job, such as 4h, 4:00:00 or infinite"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_TIME_LIMIT },
	{ GROUP(features, "features", "NAME,...", "the nodes' features, which jobs select with --constraint"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, .pattern = "[A-Za-z_][A-Za-z0-9_.-]{0,63}",
	  .rule = "a letter, then letters, digits and _ . -" },
	{ GROUP(gres, "gres", "GRES,...", "each node's GPUs and other generic resources, such as gpu:2"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST,
	  .pattern = "[a-z][a-z0-9_]{0,31}(:[A-Za-z][A-Za-z0-9_.-]{0,31})?(:no_consume)?:[1-9][0-9]{0,11}[KMGT]?",
	  .rule = "NAME[:TYPE][:no_consume]:COUNT" },
	{ GROUP(threads_per_core, "threads-per-core", "N",
	        "how many threads of each core Slurm uses; 1 turns hyperthreading off for jobs"),
	  .type = COD_OPTION_COUNT, .min = 1, .max = 8 },

	{ CLUSTER(budget, "budget", "AMOUNT", "how much the whole cluster may use before it starts no more machines",
	          .heading = "Policy and health"),
	  COD_BUDGET_OPTION },
	{ GROUP(price, "price", "DOLLARS", "what an hour of one node costs, for budgets and 'cod usage'",
	        .implied = "the cloud's list price"),
	  .change = COD_IN_PLACE, .pattern = "\\$?[0-9]{1,5}(\\.[0-9]{1,6})?",
	  .rule = "a number of dollars such as 0.35" },
	COD_PARTITION_POLICY_ROWS(GROUP),
	{ CLUSTER(user_disk_quota_gb, "user-disk-quota", "GB",
	          "disk-quota for each user who has none of their own or of their account"),
	  COD_DISK_QUOTA_OPTION },
	{ .field = COD_POINTER(struct cod_group, health_check, "health-check", &cod_embedded_file_schema, READ),
	  .flag = { "health-check", "FILE",
	            "a script that each node runs as root to check itself; exit status 0 is healthy" },
	  .scope = COD_OF_GROUP,
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_FILE },
	{ GROUP(yields_to_owner, "yield-to-owner", NULL,
	        "an existing machine takes no new job while someone is at it or its own load is high"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_SWITCH },
	{ CLUSTER(metrics_address, "metrics-address", "ADDRESS:PORT",
	          "where the head serves its Prometheus metrics to anyone, with no login",
	          .implied = "only to admins, on a Unix socket"),
	  .change = COD_IN_PLACE, .pattern = ".*", .max = 80, .check = cod_metrics_address_check,
	  .rule = COD_METRICS_ADDRESS_RULE },

	{ CLUSTER(home_from, "home-from", "NAME", "take over the /home and /apps that 'cod delete --keep-home' kept",
	          .heading = "Storage, backups and stopping"),
	  .pattern = COD_NAME_PATTERN "|[0-9a-f]{12}",
	  .rule = "the name of a deleted cluster, as 'cod list' shows it" },
	{ CLUSTER(from_backup, "from-backup", "ID", "restore the files and the job history from this backup"),
	  .pattern = COD_BACKUP_ID_PATTERN, .rule = "a backup's id, as 'cod backup list' shows it" },
	{ CLUSTER(home_size_gb, "home-size", "GB", "the size of the volume for /home, /apps and /projects",
	          .implied = HOME_SIZE),
	  .sticky = true, .change = COD_IN_PLACE, DISK_SIZE },
	{ CLUSTER(home_disk_type, "home-disk-type", "TYPE", "the cloud's type of disk for that volume", BY_PROVIDER),
	  COD_WORD_OPTION, .cloud_only = true },
	{ CLUSTER(home_throughput_mb_s, "home-throughput", "MBPS", "that volume's throughput, in MB/s", BY_PROVIDER),
	  .type = COD_OPTION_COUNT, .min = 1, .max = 100000, .cloud_only = true },
	{ CLUSTER(home_iops, "home-iops", "N", "that volume's reads and writes a second (IOPS)", BY_PROVIDER),
	  .type = COD_OPTION_COUNT, .min = 1, .max = 10000000, .cloud_only = true },
	{ CLUSTER(backup_every_s, "backup-every", "TIME", "how often the head makes a backup"), .change = COD_IN_PLACE,
	  .type = COD_OPTION_DURATION, .min = 5, .unit_below = 600, .max = 365 * (int64_t)DAY },
	{ CLUSTER(backup_keep, "backup-keep", "N", "how many scheduled backups to keep",
	          .implied = COD_TEXT_OF(COD_DEFAULT_BACKUP_KEEP)),
	  .change = COD_IN_PLACE, .type = COD_OPTION_COUNT, .min = 1, .max = 1000 },
	{ GROUP(scratch, "scratch", NULL, "mount each node's blank local disks at /scratch"),
	  .type = COD_OPTION_SWITCH },
	{ CLUSTER(stop_after_s, "stop-after", "TIME", "stop the cluster automatically this long after each start"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_DURATION, .min = 5, .unit_below = 600, .max = 365 * (int64_t)DAY },
	{ CLUSTER(shares, "share", "DIR[:PATH]",
	          "on the local provider, mount this computer's directory on every machine", .repeats = true),
	  .launcher_only = true, .type = COD_OPTION_SHARE },
	{ CLUSTER(outbound, "outbound", NULL, "give the machines internet access, on local or in a private cluster"),
	  .type = COD_OPTION_SWITCH },

	{ GROUP(max_nodes, "max-nodes", "N", "autoscale: start nodes for waiting jobs, up to this many",
	        .heading = "Autoscaling"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_COUNT, .min = 1, .max = COD_AUTOSCALED_MAX },
	{ GROUP(max_cores, "max-cores", "N",
	        "autoscale up to this many CPUs, in whole machines of the largest node type"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_COUNT, .min = 1, .max = INT32_MAX },
	{ .field = COD_FIELD(struct cod_group, min_nodes, "min-nodes", .always = true, READ),
	  .flag = { "min-nodes", "N", "how many nodes an autoscaling group keeps even when they are idle", "0" },
	  .scope = COD_OF_GROUP,
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_COUNT,
	  .max = COD_AUTOSCALED_MAX },
	{ GROUP(idle_timeout_s, "idle-timeout", "TIME", "how long a node may be idle before it is removed", "5m"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_DURATION, .min = 1, .max = 30 * (int64_t)DAY },
	{ CLUSTER(boot_timeout_s, "boot-timeout", "TIME",
	          "how long an autoscaled node may be booting or broken before it is replaced", BY_PROVIDER),
	  .change = COD_IN_PLACE, .type = COD_OPTION_DURATION, .min = 2, .max = DAY / 4 },

	{ CLUSTER(head_node_type, "head-node-type", "TYPE", "the head's machine type (instance type)", BY_PROVIDER,
	          .heading = "On a cloud"),
	  .sticky = true, .change = COD_REPLACES_HEAD, COD_WORD_OPTION, .cloud_only = true },
	{ CLUSTER(head_identity, "head-identity", "ID",
	          "an existing cloud role for the head, instead of one that cod creates"),
	  .sticky = true, .change = COD_IN_PLACE, IDENTITY, .cloud_only = true },
	{ GROUP(node_types, "node-type", "TYPE,...",
	        "the nodes' machine type, then alternatives for when it is unavailable", BY_PROVIDER),
	  .change = COD_REPLACES_NODES, COD_WORD_OPTION, .type = COD_OPTION_LIST, .cloud_only = true },
	{ CLUSTER(head_disk_size_gb, "head-disk-size", "GB", "the size of the head's root disk", "64"), .sticky = true,
	  .change = COD_REPLACES_HEAD, DISK_SIZE },
	{ GROUP(disk_size_gb, "node-disk-size", "GB", "the size of each node's root disk", "50"),
	  .change = COD_REPLACES_NODES, DISK_SIZE },
	{ GROUP(spot, "spot", NULL, "use spot (preemptible) instances for the nodes"), .sticky = true,
	  .change = COD_REPLACES_NODES, .type = COD_OPTION_SWITCH, .cloud_only = true },
	{ GROUP(identity, "identity", "ID", "an existing cloud role for the nodes, with which jobs reach buckets"),
	  .change = COD_REPLACES_NODES, IDENTITY, .cloud_only = true },
	{ GROUP(interconnect, "interconnect", NULL,
	        "give the nodes the cloud's fast network: EFA, InfiniBand or gVNIC"),
	  .type = COD_OPTION_SWITCH, .cloud_only = true },
	{ CLUSTER(close_placement, "close-placement", NULL, "place the nodes near each other, in a placement group"),
	  .type = COD_OPTION_SWITCH, .cloud_only = true },
	{ .field = COD_ENUM(struct cod_spec, secure_boot, "secure-boot", secure_boot_names, READ),
	  .flag = { "secure-boot", "WHEN",
	            "ask for Secure Boot: yes, no, or auto for images that cod knows to be signed", "auto" },
	  .type = COD_OPTION_CHOICE,
	  .ignores_case = true,
	  .rule = "auto, yes or no",
	  .sticky = true,
	  .change = COD_REPLACES_HEAD,
	  .cloud_only = true },
	{ CLUSTER(encryption_key, "encryption-key", "ID", "encrypt the disks and backups with this key of your own"),
	  IDENTITY, .cloud_only = true },
	{ CLUSTER(tags, "tag", "KEY=VALUE", "a tag for every cloud resource that cod creates", .repeats = true),
	  .launcher_only = true, .check = check_tag, .pattern = "[A-Za-z][A-Za-z0-9_.-]{0,62}=[^[:cntrl:]]{0,255}",
	  .rule = "KEY=VALUE, with only letters, digits and _ . - in the key", .cloud_only = true },

	{ CLUSTER(is_private, "private", NULL, "give no machine a public address", .heading = "The network on a cloud"),
	  .type = COD_OPTION_SWITCH, .cloud_only = true },
	{ CLUSTER(subnet, "subnet", "ID", "use this existing subnet, instead of creating a network"), RESOURCE,
	  .cloud_only = true },
	{ CLUSTER(network_range, "network-range", "CIDR", "the addresses of the network that cod creates",
	          .implied = COD_DEFAULT_NETWORK_RANGE),
	  .check = check_network_range, .pattern = COD_ADDRESS_PATTERN "/(1[6-9]|2[0-4])",
	  .rule = "a range from /16 to /24, such as 10.20.0.0/16", .cloud_only = true },
	{ CLUSTER(security_groups, "security-group", "ID,...", "further, existing security groups for every machine"),
	  .type = COD_OPTION_LIST, RESOURCE, .cloud_only = true },
	{ CLUSTER(ssh_from, "ssh-from", "CIDR", "the addresses that may connect to the head by SSH", "0.0.0.0/0"),
	  .sticky = true, .change = COD_IN_PLACE, .pattern = COD_ADDRESS_PATTERN "/(3[0-2]|[12]?[0-9])",
	  .rule = "a range such as 203.0.113.7/32", .cloud_only = true },
	{ OWN(ssh_jump, "ssh-jump", "[USER@]HOST[:PORT]", COD_SSH_JUMP_HELP), .check = cod_reach_check_jump,
	  .rule = "[USER@]HOST[:PORT]", .pattern = ".*", .cloud_only = true },
	{ OWN(ssh_proxy_command, "ssh-proxy-command", "COMMAND", COD_SSH_PROXY_COMMAND_HELP),
	  .check = cod_reach_check_proxy_command, .rule = "one line of text", .pattern = ".*", .cloud_only = true },
	{ CLUSTER(proxy, "proxy", "URL", "the HTTP proxy by which the machines reach the internet and the cloud's API"),
	  .change = COD_IN_PLACE, .check = cod_proxy_check, .pattern = ".*", .rule = COD_PROXY_RULE },
	{ CLUSTER(no_outbound, "no-outbound", NULL, "give the nodes no internet access"), .type = COD_OPTION_SWITCH,
	  .cloud_only = true },

	{ LOCATION(region, "region", "REGION", "the cloud region", .implied = "as configured for the cloud's own CLI",
	           .aliases = COD_ARGV("aws-region", "azure-location", "oci-region"),
	           .heading = "Cloud location and credentials"),
	  COD_WORD_OPTION },
	{ LOCATION(zone, "zone", "ZONE", "the zone or availability domain", .aliases = COD_ARGV("head-node-zone")),
	  COD_WORD_OPTION },
	{ LOCATION(account, "cloud-account", "ID",
	           "refuse to work in any other account, subscription, project or tenancy",
	           .implied = "the one that the cluster was launched in"),
	  .launcher_only = true, COD_WORD_OPTION },
	{ LOCATION(endpoint, "endpoint", "URL", "send every call to the cloud's API to this URL"),
	  .pattern = "https?://[][A-Za-z0-9.:-]+(/[A-Za-z0-9._/-]*)?", .rule = "a URL such as https://host:port" },
	{ LOCATION(profile, "profile", "NAME", "a profile in the configuration of the cloud's own CLI"),
	  .launcher_only = true, COD_LINE_OPTION },
	{ .flag = { 0 } },
};
