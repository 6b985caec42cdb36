/*
 * The spec is what a user asks of a cluster. What cod works out from that is in its member `derived`, and what is so
 * now is in other types: the record, the machines and the status.
 */
#pragma once

#include "cluster/access.h"
#include "cluster/alert_targets.h"
#include "cluster/defaults.h"
#include "cluster/directory.h"
#include "cluster/group.h"
#include "cluster/mail.h"
#include "cluster/mounts.h"
#include "cluster/project.h"
#include "cluster/slurm_account.h"
#include "cluster/users.h"

/* How nodes find the head. */
enum cod_discovery_method {
	COD_DISCOVERY_AUTO, /* whichever the provider prefers */
	COD_DISCOVERY_STATIC,
	COD_DISCOVERY_METADATA,
	COD_DISCOVERY_MDNS,
};

extern const char *const cod_discovery_names[];

/* What becomes of a launch that fails. */
enum cod_on_error {
	COD_ON_ERROR_CLEANUP,
	COD_ON_ERROR_ABORT,
};

extern const char *const cod_on_error_names[];

enum cod_secure_boot {
	COD_SECURE_BOOT_AUTO, /* where cod knows that all which the machine loads is signed */
	COD_SECURE_BOOT_YES,
	COD_SECURE_BOOT_NO,
};

/* What cod has found out or decided, and keeps with the spec. */
struct cod_spec_derived {
	char *home_id, *home_owner;   /* of the kept home that home-from names, and the id of the cluster that had it */
	double head_dollars_per_hour; /* 0 if it is not known */
	char *default_head_type, *default_node_type; /* where the cloud's usual ones did not fit the account */
	bool head_is_existing;                       /* `cod-firstboot init` made a head of a machine that ran before */
	bool exports_home;                           /* whether such a head serves /home */
	bool file_has_admin_keys;   /* the last cluster file named ssh-pub-key-path; only the launcher keeps this */
	bool launcher_key_is_ended; /* by `cod user remove cod` */
	bool has_had_projects;      /* so their folders are in /projects, even if they have been removed */
	struct cod_named_numbers former_users; /* the uids of those who have been removed */
	struct cod_users file_users;           /* as the last cluster file had them; only the launcher keeps these */
};

/* A number is 0, and a pointer NULL, if it is not set and has no default. cluster/options.c has the defaults and help.
 */
struct cod_spec {
	char *name, *provider;
	char *image, *stock, *package_url;
	enum cod_discovery_method discovery;
	int64_t lease_s;
	struct cod_embedded_files user_data;
	struct cod_strings admin_ssh_keys;
	char *password_hash;
	enum cod_on_error on_error;
	int64_t timeout_s;

	struct cod_strings with; /* the features that the image must have */
	bool accounting;
	struct cod_embedded_files slurm_files;
	struct cod_embedded_file *head_hook;
	int64_t hook_timeout_s;

	char *budget; /* as it was typed; see cluster/budget.h */
	int64_t user_disk_quota_gb;
	char *metrics_address;

	char *home_from, *from_backup;
	int64_t home_size_gb;
	char *home_disk_type;
	int64_t home_throughput_mb_s, home_iops;
	int64_t backup_every_s, backup_keep;
	int64_t stop_after_s;
	struct cod_strings shares; /* see cluster/share.h */
	bool outbound;
	int64_t boot_timeout_s;

	char *head_node_type, *head_identity;
	int64_t head_disk_size_gb;
	bool close_placement;
	enum cod_secure_boot secure_boot;
	char *encryption_key;
	char *subnet, *network_range, *ssh_from;
	struct cod_strings security_groups;
	bool is_private, no_outbound;
	char *proxy; /* a URL with a port and no password */
	/* These are never stored or read with the spec. A launch moves them to the record; see cluster/reach.h. */
	char *ssh_jump, *ssh_proxy_command;
	struct cod_strings tags; /* KEY=VALUE */
	struct cod_location location;

	/* cluster/sections.c has a row for each of these. */
	struct cod_groups groups;
	struct cod_further_partitions partitions; /* besides the groups' own */
	struct cod_slurm_accounts accounts;
	struct cod_projects projects;
	struct cod_users users;
	struct cod_mounts mounts;
	struct cod_directory *directory;
	struct cod_mail *mail;
	struct cod_alert_targets *alerts;

	struct cod_pairs slurm; /* the [slurm] section, with its keys as they were written */

	struct cod_spec_derived derived;
	struct cod_origins origins;
	struct cod_origins slurm_origins; /* in the order of .slurm */
};

/* Reading fills in the defaults and runs cod_spec_check(). A spec is always on the heap. */
extern const struct cod_schema cod_spec_schema;

/* It has every default, and no group yet. */
struct cod_spec *cod_spec_new(void);
struct cod_spec *cod_spec_copy(const struct cod_spec *spec);
void cod_spec_free(struct cod_spec *spec);
COD_DEFINE_CLEANUP(struct cod_spec *, cod_spec_free)
#define cod_autospec cod_cleanup(cod_spec_freep)
bool cod_spec_equal(const struct cod_spec *a, const struct cod_spec *b);

/* Checks the settings against each other. An error names the file and line, where the spec has origins. */
bool cod_spec_check(const struct cod_spec *spec, struct cod_error *err);

/* A copy without what only the launcher needs, as space in user-data is short. */
struct cod_spec *cod_spec_for_head(const struct cod_spec *spec);
/* A copy of @spec with the mounts, the head's hook and Slurm's settings of @other: what can keep a head from booting.
 */
struct cod_spec *cod_spec_with_head_setup(const struct cod_spec *spec, const struct cod_spec *other);
/* Replaces one member of @to, such as `mounts` or `derived.former_users`, with a copy of that of @from. */
#define cod_spec_copy_member(to, from, member)                                                                         \
	cod_spec_copy_at(to, from, offsetof(struct cod_spec, member), sizeof(__typeof__((to)->member)))
void cod_spec_copy_at(struct cod_spec *to, const struct cod_spec *from, size_t offset, size_t size);

/* The group @name, or the default one for NULL. NULL if there is none. */
struct cod_group *cod_spec_group(const struct cod_spec *spec, const char *name);
bool cod_spec_need_group(const struct cod_spec *spec, const char *name, struct cod_group **ret, struct cod_error *err);
int64_t cod_spec_total_nodes(const struct cod_spec *spec);
/* Removes the user @name. Their uid, if it is known, is kept so that nobody else gets it. */
void cod_spec_remove_user(struct cod_spec *spec, const char *name);

/* Whether the head resizes any group. */
bool cod_spec_autoscales(const struct cod_spec *spec);
/* Whether the head has rights with the provider: to resize a group, to stop the cluster, or to back it up. */
bool cod_spec_empowers_head(const struct cod_spec *spec);
/* How much longer than usual a machine may take to boot, for hooks and a stock image's installing. */
int64_t cod_spec_boot_allowance_s(const struct cod_spec *spec);
/* Adds the features that the image must have. */
void cod_spec_image_features(const struct cod_spec *spec, struct cod_strings *ret);
/* Adds the folders that the head exports. */
void cod_spec_exported_folders(const struct cod_spec *spec, struct cod_strings *ret);
