/* The head, and the managed instance groups of nodes. */
#pragma once

#include "providers/gcp/compute.h"

bool cod_gcp_wants_policy(const struct cod_account *account);
bool cod_gcp_create_policy(struct cod_account *account, const json_t *group, struct cod_error *err);
/* Creates the head, or starts one that is stopped. */
bool cod_gcp_run_head(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_gcp_create_first_template(struct cod_account *account, const json_t *group, struct cod_error *err);
/* Templates cannot be edited, so a group has one for each type that it has tried. This gives the path of one. */
char *cod_gcp_template_path(const struct cod_account *account, const json_t *group, const char *type);
bool cod_gcp_create_template(struct cod_account *account, const json_t *group, const char *type, struct cod_error *err);
/* Whether an instance with @status runs, or is on its way to. */
bool cod_gcp_is_up(const char *status);
bool cod_gcp_console(struct cod_account *account, const json_t *machine, char **ret_text, struct cod_error *err);
bool cod_gcp_list_types(struct cod_account *account, const json_t *wanted, json_t *types, struct cod_error *err);

bool cod_gcp_create_group(struct cod_account *account, const json_t *group, struct cod_error *err);
/* A machine also has "path". */
bool cod_gcp_list_machines(struct cod_account *account, json_t *machines, struct cod_error *err);
bool cod_gcp_grow(struct cod_account *account, const json_t *group, int64_t size, const char *type,
                  struct cod_error *err);
bool cod_gcp_remove_machines(struct cod_account *account, const json_t *machines, struct cod_error *err);
bool cod_gcp_stop(struct cod_account *account, struct cod_error *err);
