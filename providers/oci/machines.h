/* Instances: the head, and whatever is asked of any one machine. */
#pragma once

#include "providers/cloud/driver.h"

/* What the head's and the nodes' launches share. @group is NULL for the head. */
bool cod_oci_launch_details(struct cod_account *account, const json_t *group, json_t **ret, struct cod_error *err);

bool cod_oci_find_head(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
bool cod_oci_create_head(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_oci_learn_head_address(struct cod_account *account, const json_t *group, struct cod_error *err);
/* Learns again the facts that a node's launch details need, and starts nothing. */
bool cod_oci_recall_launch(struct cod_account *account, struct cod_error *err);
bool cod_oci_start_head(struct cod_account *account, const json_t *group, struct cod_error *err);
bool cod_oci_stop_head(struct cod_account *account, struct cod_error *err);
bool cod_oci_remove_instances(struct cod_account *account, bool *ret_found, struct cod_error *err);

bool cod_oci_list_machines(struct cod_account *account, json_t *machines, struct cod_error *err);
bool cod_oci_console(struct cod_account *account, const json_t *machine, char **ret_text, struct cod_error *err);
