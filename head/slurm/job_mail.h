/* What Slurm needs for --mail-type to go through the cluster's relay, and to warn a user whom no mail would reach. */
#pragma once

#include "cluster/slurm_settings.h"

#define COD_MAIL_PROGRAM COD_SLURM_FOLDER "/cod-mail"

/* It does not if the user has a MailProg of their own. */
bool cod_job_mail_uses_relay(const struct cod_spec *spec);
/* As root: writes the head's files, and makes the spool. Call it whenever the users have changed. */
bool cod_job_mail_prepare(const struct cod_spec *spec, struct cod_error *err);
/* Adds what the filter needs in /etc/slurm on a node. */
void cod_job_mail_add_node_files(const struct cod_spec *spec, struct cod_embedded_files *files);
/* Adds to the filter's *@text the Lua function check_recipients(), which takes the value of --mail-user. It calls
 * read_lines() and own_uid(), which must come before it. */
void cod_job_mail_add_filter(char **text, const struct cod_spec *spec);
