/* What a roster would do to a cluster's users. Making the plan asks no head and reads no file. */
#pragma once

#include "cluster/spec.h"
#include "launcher/ops/user_roster.h"

enum cod_import_action {
	COD_IMPORT_KEEP,
	COD_IMPORT_ADD,
	COD_IMPORT_RESTORE, /* a removed user's name comes back, with that user's home */
	COD_IMPORT_CHANGE,
};

extern const char *const cod_import_action_names[];

struct cod_import_step {
	int64_t row;
	enum cod_import_action action;
	struct cod_user user;       /* as they will be */
	struct cod_strings changes; /* the keys of an existing user's settings that change */
};

struct cod_import_plan {
	struct {
		struct cod_import_step *items;
		size_t count;
	} steps;
	struct cod_bad_rows bad_rows; /* in order; with any, nothing is to be changed */
	struct cod_strings ignored_columns, notes;
	/* Those who are or were in the cluster, and whose home or last day the roster would get a say in. */
	struct cod_strings in_question;
};

COD_DEFINE_CLEAR(cod_import_plan)

/*
 * Edits the users of @spec as @roster says. Of @for_all, the accounts and projects are added to each row's, and the
 * last day is for the rows that have none.
 */
void cod_import_plan_make(const struct cod_user_roster *roster, const struct cod_user *for_all, struct cod_spec *spec,
                          struct cod_import_plan *ret);
size_t cod_import_plan_count(const struct cod_import_plan *plan, enum cod_import_action action);
