/* The role and instance profile with which a head resizes its groups and stops itself. */
#pragma once

#include "providers/aws/resources.h"

bool cod_aws_create_identity(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
/* The step that has the role's policy follow stop-after, which an update may change. */
bool cod_aws_find_rights(struct cod_account *account, const struct cod_group *group, bool *ret_found,
                         struct cod_error *err);
bool cod_aws_create_rights(struct cod_account *account, const struct cod_group *group, struct cod_error *err);
/* What the tags of the head's security group, @firewall, say of that policy. */
bool cod_aws_head_may_stop(const json_t *firewall);
/* Removes the identity if @firewall, a security group that is about to go, says that there may be one. */
bool cod_aws_release_identity(struct cod_account *account, const json_t *firewall, struct cod_error *err);
/* The parameter IamInstanceProfile, from a name or an ARN. */
json_t *cod_aws_instance_profile(const char *profile);
/* That for the head, or NULL if it is to have none. */
json_t *cod_aws_head_profile(const struct cod_account *account);
