/* The verbs, and what they share. A verb parses its arguments, calls an operation, and prints the result. */
#pragma once

#include "cluster/layers.h"
#include "common/table.h"
#include "launcher/ops/question.h"
#include "launcher/ops/remote.h"

extern const struct cod_verb cod_launch_verb;
extern const struct cod_verb cod_list_verb, cod_status_verb, cod_logs_verb, cod_why_verb;
extern const struct cod_verb cod_exec_verb, cod_ssh_verb, cod_ssh_config_verb, cod_cp_verb;
extern const struct cod_verb cod_scale_verb, cod_replace_verb, cod_stop_verb, cod_start_verb, cod_delete_verb;
extern const struct cod_verb cod_token_verb, cod_user_verb, cod_update_verb, cod_upgrade_verb;
extern const struct cod_verb cod_backup_verb, cod_usage_verb, cod_selftest_verb, cod_test_alert_verb;
extern const struct cod_verb cod_invite_verb, cod_attach_verb, cod_detach_verb, cod_reach_verb;
extern const struct cod_verb cod_doctor_verb, cod_types_verb, cod_config_verb, cod_suggest_verb;

#define COD_FLAG_NODE                                                                                                  \
	{                                                                                                              \
		.name = "node", .value = "NODE", .help = "the node to use, by name or instance id (default: the head)" \
	}
#define COD_FLAG_CLOUD                                                                                                 \
	{                                                                                                              \
		.name = "provider", .value = "CLOUD",                                                                  \
		.help = "also search this cloud, for clusters that this computer has no local record of"               \
	}
#define COD_FLAGS_REACH                                                                                                \
	{ .name = "ssh-jump", .value = "[USER@]HOST[:PORT]", .help = COD_SSH_JUMP_HELP },                              \
	{                                                                                                              \
		.name = "ssh-proxy-command", .value = "COMMAND", .help = COD_SSH_PROXY_COMMAND_HELP                    \
	}
#define COD_FLAG_NO_WAIT                                                                                               \
	{                                                                                                              \
		.name = "no-wait", .help = "do not wait for the new machines to boot"                                  \
	}

/* The cluster that a command's first word names, or NULL. */
const char *cod_command_cluster(const struct cod_arguments *arguments);
/* Reads the flags for a location and credentials into @access. */
bool cod_command_access(const struct cod_arguments *arguments, struct cod_access *access, struct cod_error *err);
/* The same, and gives the cluster that the first word and --provider name. *@ret points to @access. */
bool cod_command_target(const struct cod_arguments *arguments, struct cod_access *access, struct cod_target *ret,
                        struct cod_error *err);
/* The spec that the flags, the cluster file and the files of defaults make. Its location goes into @access. */
bool cod_command_spec(const struct cod_arguments *arguments, struct cod_spec **ret, struct cod_access *access,
                      struct cod_error *err);
/* It asks on the terminal, unless --yes was given. */
const struct cod_asker *cod_command_asker(const struct cod_arguments *arguments);
/* Fills the next cell with @number, or leaves it blank if that is not set. */
void cod_command_add_optional(struct cod_table *table, struct cod_optional number);
