/* The table of a cluster's settings. */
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

#define NAME_OR_ID .max = 1024, .rule = "a name, or the cloud's id for it"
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

static bool check_tag(const char *text, struct cod_error *err)
{
	if (strncasecmp(text, "cod-", strlen("cod-")) == 0)
		return cod_fail_usage(err, "tags that start with cod- are cod's own");
	return true;
}

const struct cod_option cod_options[] = {
	{ .field = COD_FIELD(struct cod_group, nodes, "nodes", .always = true, .read = cod_option_read_nodes,
	                     .write = cod_option_write_nodes),
	  .flag = { "nodes", "N", "how many nodes to start; none, if there is a maximum", "5", 'n' },
	  .scope = COD_OF_GROUP,
	  .sticky = true,
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_COUNT,
	  .max = COD_NODES_MAX },
	{ CLUSTER(name, "name", "NAME", "the cluster's name", "mycluster"), .pattern = COD_NAME_PATTERN,
	  .rule = COD_NAME_RULE },
	{ CLUSTER(provider, "provider", "PROVIDER", "local, qemu, aws, azure, gcp or oci", "local"),
	  .ignores_case = true, .pattern = COD_NAME_PATTERN, .rule = "the name of a provider, such as local" },
	{ CLUSTER(image, "image", "IMAGE", "what the machines boot: one of cod-image's, or a cloud's id for one",
	          "default"),
	  .sticky = true, .change = COD_REPLACES_NODES, RESOURCE },
	{ CLUSTER(stock, "stock", "DISTRO",
	          "boot debian13 or ubuntu2404 as the cloud has it, and install Slurm at boot"),
	  .pattern = "debian13|ubuntu2404", .rule = "debian13 or ubuntu2404" },
	{ CLUSTER(package_url, "package-url", "URL",
	          "where stock machines fetch the file that 'cod-image package' makes"),
	  .launcher_only = true, .change = COD_IN_PLACE, .pattern = "https?://[A-Za-z0-9][]A-Za-z0-9._~:/?&=%+,@[-]*",
	  .rule = "a URL such as https://host/cod.tar.xz" },
	{ .field = COD_ENUM(struct cod_spec, discovery, "discovery", cod_discovery_names, READ),
	  .flag = { "discovery", "METHOD", "how nodes find the head: auto, static, metadata or mdns", "auto" },
	  .type = COD_OPTION_CHOICE,
	  .ignores_case = true,
	  .rule = "auto, static, metadata or mdns" },
	{ CLUSTER(lease_s, "lease", "TIME", "how long a silent node keeps its place", "60s"), .change = COD_IN_PLACE,
	  .type = COD_OPTION_DURATION, .min = 2, .max = DAY },
	{ .field = COD_LIST(struct cod_spec, user_data, "user-data", &cod_embedded_file_schema, READ),
	  .flag = { "user-data", "FILE", "your own cloud-config or script, for cloud-init to run", .repeats = true },
	  .launcher_only = true,
	  .type = COD_OPTION_USER_DATA },
	{ CLUSTER(admin_ssh_keys, "ssh-pub-key-path", "FILE",
	          "SSH public keys for the admin, besides the one that cod makes"),
	  .launcher_only = true, .type = COD_OPTION_SSH_KEYS },
	{ CLUSTER(password_hash, "cluster-password", "PASSWORD", "the admin's password on the serial console",
	          .secret = true),
	  .type = COD_OPTION_PASSWORD },
	{ .field = COD_ENUM(struct cod_spec, on_error, "on-error", cod_on_error_names, READ),
	  .flag = { "on-error", "ACTION", "when the launch fails: cleanup, or abort to keep what was made", "cleanup" },
	  .type = COD_OPTION_CHOICE,
	  .ignores_case = true,
	  .change = COD_IN_PLACE,
	  .rule = "cleanup or abort" },
	{ CLUSTER(timeout_s, "timeout", "TIME", "how long to wait for nodes; the default depends on the provider"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_DURATION, .min = 1, .max = DAY },

	{ CLUSTER(with, "with", "FEATURE,...", "what the image must have: accounting, containers, mpi, nvidia or rdma",
	          .heading = "Software and Slurm"),
	  .ignores_case = true, .change = COD_IN_PLACE, .type = COD_OPTION_LIST,
	  .pattern = "accounting|containers|mpi|nvidia|rdma", .rule = "accounting, containers, mpi, nvidia or rdma" },
	{ CLUSTER(accounting, "accounting", NULL, "keep a database of jobs, with fair share and users' caps"),
	  .type = COD_OPTION_SWITCH },
	{ .field = COD_LIST(struct cod_spec, slurm_files, "slurm-file", &cod_embedded_file_schema, READ),
	  .flag = { "slurm-file", "FILE", "a file to place beside slurm.conf", .repeats = true },
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_FILE },
	{ .field = COD_POINTER(struct cod_spec, head_hook, "head-hook", &cod_embedded_file_schema, READ),
	  .flag = { "head-hook", "FILE", "a script for the head to run as root, before Slurm starts" },
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_FILE },
	{ .field = COD_POINTER(struct cod_group, hook, "hook", &cod_embedded_file_schema, READ),
	  .flag = { "hook", "FILE", "the same for each node" },
	  .scope = COD_OF_GROUP,
	  .ambiguous = "whose hook is this? Use head-hook, or put hook into a [group NAME]",
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_FILE },
	{ CLUSTER(hook_timeout_s, "hook-timeout", "TIME", "how long a hook may take", "10m"), .change = COD_IN_PLACE,
	  .type = COD_OPTION_DURATION, .min = 1, .max = DAY / 4 },
	{ GROUP(is_default, "default", NULL, "make the group's partition the default one; else it is the first"),
	  .unshared = "not every group can be the default; put this into one [group NAME]", .change = COD_IN_PLACE,
	  .type = COD_OPTION_SWITCH },
	{ GROUP(is_external, "external", NULL,
	        "cod starts none of the group's machines; you do, with 'cod-image user-data'"),
	  .type = COD_OPTION_SWITCH },
	{ GROUP(time_limit, "time-limit", "TIME",
	        "the longest job in the partition: 4h, or as Slurm writes it, 4:00:00"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_TIME_LIMIT },
	{ GROUP(features, "features", "NAME,...", "what jobs can ask of the nodes with --constraint"),
	  .type = COD_OPTION_LIST, .pattern = "[A-Za-z_][A-Za-z0-9_.-]{0,63}",
	  .rule = "a letter, then letters, digits and _ . -" },
	{ GROUP(gres, "gres", "GRES,...", "each node's GPUs and other resources, such as gpu:2"),
	  .change = COD_REPLACES_NODES, .type = COD_OPTION_LIST,
	  .pattern = "[a-z][a-z0-9_]{0,31}(:[A-Za-z][A-Za-z0-9_.-]{0,31})?(:no_consume)?:[1-9][0-9]{0,11}[KMGT]?",
	  .rule = "NAME[:TYPE][:no_consume]:COUNT" },
	{ GROUP(threads_per_core, "threads-per-core", "N", "1 gives jobs whole cores, without their further threads"),
	  .type = COD_OPTION_COUNT, .min = 1, .max = 8 },

	{ CLUSTER(home_from, "home-from", "NAME", "take over the /home and /apps that were kept from that cluster",
	          .heading = "Data, time and the host"),
	  .pattern = COD_NAME_PATTERN "|[0-9a-f]{12}",
	  .rule = "the name of a deleted cluster, as 'cod list' shows it" },
	{ CLUSTER(home_size_gb, "home-size", "GB", "on a cloud, the volume for /home and /apps; 100 unless given"),
	  DISK_SIZE },
	{ GROUP(scratch, "scratch", NULL, "mount the nodes' own blank disks at /scratch"), .type = COD_OPTION_SWITCH },
	{ CLUSTER(stop_after_s, "stop-after", "TIME", "have the head stop the cluster this long after each start"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_DURATION, .min = 5, .unit_below = 600, .max = 365 * (int64_t)DAY },
	{ CLUSTER(shares, "share", "DIR[:PATH]", "on the local provider, a folder of this host for every machine",
	          .repeats = true),
	  .launcher_only = true, .type = COD_OPTION_SHARE },
	{ CLUSTER(outbound, "outbound", NULL, "on the local provider, give the machines a way to the internet"),
	  .type = COD_OPTION_SWITCH },

	{ GROUP(max_nodes, "max-nodes", "N", "let the head start nodes for waiting jobs, up to this many",
	        .heading = "Following the queue"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_COUNT, .min = 1, .max = COD_AUTOSCALED_MAX },
	{ GROUP(max_cores, "max-cores", "N", "the same, as a number of CPUs"), .change = COD_IN_PLACE,
	  .type = COD_OPTION_COUNT, .min = 1, .max = INT32_MAX },
	{ .field = COD_FIELD(struct cod_group, min_nodes, "min-nodes", .always = true, READ),
	  .flag = { "min-nodes", "N", "how many to keep though they are idle", "0" },
	  .scope = COD_OF_GROUP,
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_COUNT,
	  .max = COD_AUTOSCALED_MAX },
	{ GROUP(idle_timeout_s, "idle-timeout", "TIME", "how long a node may be idle before it is removed", "5m"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_DURATION, .min = 1, .max = 30 * (int64_t)DAY },
	{ CLUSTER(boot_timeout_s, "boot-timeout", "TIME",
	          "how long one may be of no use to Slurm; the default depends on the provider"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_DURATION, .min = 2, .max = DAY / 4 },

	{ CLUSTER(head_node_type, "head-node-type", "TYPE", "the head's machine type", .heading = "On a cloud"),
	  COD_WORD_OPTION, .cloud_only = true },
	{ CLUSTER(head_identity, "head-identity", "ID", "an existing identity with which the head resizes its groups"),
	  IDENTITY, .cloud_only = true },
	{ GROUP(node_types, "node-type", "TYPE,...", "the nodes' type, then alternatives for when it cannot be had"),
	  .change = COD_REPLACES_NODES, COD_WORD_OPTION, .type = COD_OPTION_LIST, .cloud_only = true },
	{ CLUSTER(head_disk_size_gb, "head-disk-size", "GB", "the head's disk", "64"), DISK_SIZE },
	{ GROUP(disk_size_gb, "node-disk-size", "GB", "each node's disk", "50"), .change = COD_REPLACES_NODES,
	  DISK_SIZE },
	{ GROUP(spot, "spot", NULL, "use spot machines for the nodes"), .type = COD_OPTION_SWITCH, .cloud_only = true },
	{ GROUP(identity, "identity", "ID", "an existing cloud role for the nodes' jobs, as for their buckets"),
	  .change = COD_REPLACES_NODES, IDENTITY, .cloud_only = true },
	{ GROUP(interconnect, "interconnect", NULL, "give the nodes the cloud's fast network"),
	  .type = COD_OPTION_SWITCH, .cloud_only = true },
	{ CLUSTER(close_placement, "close-placement", NULL, "place the nodes near each other"),
	  .type = COD_OPTION_SWITCH, .cloud_only = true },
	{ CLUSTER(subnet, "subnet", "ID", "an existing subnet, instead of a network of the cluster's own"), RESOURCE,
	  .cloud_only = true },
	{ CLUSTER(ssh_from, "ssh-from", "CIDR", "where SSH to the head may come from", "0.0.0.0/0"),
	  .pattern = "((25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])\\.){3}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])/"
	             "(3[0-2]|[12]?[0-9])",
	  .rule = "a range such as 203.0.113.7/32", .cloud_only = true },
	{ CLUSTER(no_outbound, "no-outbound", NULL, "give the nodes no way to the internet"), .type = COD_OPTION_SWITCH,
	  .cloud_only = true },
	{ CLUSTER(tags, "tag", "KEY=VALUE", "a tag for everything that is created", .repeats = true),
	  .launcher_only = true, .check = check_tag, .pattern = "[A-Za-z][A-Za-z0-9_-]{0,62}=[^[:cntrl:]]{0,255}",
	  .rule = "KEY=VALUE, with only letters, digits, _ and - in the key", .cloud_only = true },

	{ LOCATION(region, "region", "REGION", "instead of your configured one",
	           .aliases = COD_ARGV("aws-region", "azure-location", "oci-region"),
	           .heading = "Where on a cloud, and as whom"),
	  COD_WORD_OPTION },
	{ LOCATION(zone, "zone", "ZONE", "the zone or availability domain", .aliases = COD_ARGV("head-node-zone")),
	  COD_WORD_OPTION },
	{ LOCATION(endpoint, "endpoint", "URL", "send every API call there"),
	  .pattern = "https?://[][A-Za-z0-9.:-]+(/[A-Za-z0-9._/-]*)?", .rule = "a URL such as https://host:port" },
	{ LOCATION(profile, "profile", "NAME", "a profile or configuration in the cloud's own files"),
	  .launcher_only = true, COD_LINE_OPTION },
	{ .flag = { 0 } },
};
