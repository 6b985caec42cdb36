/* OpenSSH, with the cluster's own key, and with host keys that were known before the first connection. */
#pragma once

#include "launcher/remote.h"

/* The name by which the options below know the machine. */
#define COD_SSH_ALIAS "cod-machine"

bool cod_ssh_check_user(const char *user, struct cod_error *err);
/* Adds the options with which ssh or scp reaches @machine. A node needs the "host_key" that its head reports. */
bool cod_ssh_options(const struct cod_remote *remote, const json_t *machine, struct cod_strings *argv,
                     struct cod_error *err);
/* A whole ssh command line. An empty @command is a login shell. */
bool cod_ssh_command(const struct cod_remote *remote, const json_t *machine, const char *user,
                     const char *const *command, bool terminal, struct cod_strings *ret_argv, struct cod_error *err);
/* Lets @user use a display that is forwarded to the admin. @argv is from cod_ssh_command(), for that user. */
void cod_ssh_share_display(const char *user, struct cod_strings *argv);
