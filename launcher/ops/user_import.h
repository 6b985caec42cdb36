/* Adds the users of a roster to a running cluster, all or none. */
#pragma once

#include "launcher/ops/import_plan.h"
#include "launcher/ops/question.h"
#include "launcher/ops/remote.h"

struct cod_import_request {
	struct cod_target target;
	const struct cod_user_roster *roster;
	struct cod_pairs settings; /* account, projects and expires for all rows, as they are typed */
	bool is_dry_run;
	const struct cod_asker *asker;
	/* It is called before anything is asked or changed, and may be NULL. */
	void (*show)(const struct cod_import_plan *plan);
};

/* *@ret has the plan also when bad rows make this fail. After a change, its users have their uids. */
bool cod_import_users(const struct cod_import_request *request, struct cod_import_plan *ret, struct cod_error *err);
