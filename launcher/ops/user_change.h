/* What every command that changes users does before and after its own part. */
#pragma once

#include "cluster/head_api.h"
#include "launcher/ops/question.h"
#include "launcher/ops/remote.h"

/* Opens the cluster with its current spec. Without @lock, the record's copy will do if the head does not answer. */
bool cod_user_change_open(const struct cod_target *target, bool lock, struct cod_remote *ret, struct cod_error *err);
/*
 * The users of the cluster's spec have been edited, and were as in @earlier before that. This has the head follow, all
 * or nothing. It asks first if that ends running jobs, and returns once locks and revoked rights hold on every node.
 * @restated may be NULL.
 */
bool cod_user_change_hand_over(const struct cod_remote *remote, const struct cod_spec *earlier,
                               const struct cod_restated_user *restated, const struct cod_asker *asker,
                               struct cod_error *err);
/* Has the head hold and release jobs as the locks say. */
bool cod_user_change_follow_locks(const struct cod_remote *remote, struct cod_error *err);

/* If a change locks users, this adds a line to *@explanation on what they lose, and is true. */
bool cod_user_change_explain_locks(const struct cod_spec *earlier, const struct cod_spec *wanted, char **explanation);
/* For a message: "ada", "ada and bob", or the first of many and how many more there are. */
char *cod_user_names_text(const struct cod_strings *names);
