#include "head/slurm/accounting_state.h"

static const struct cod_field user_fields[] = {
	COD_FIELD(struct cod_accounted_user, given.name, NULL),
	COD_FIELD(struct cod_accounted_user, given.accounts, "accounts"),
	COD_FIELD(struct cod_accounted_user, given.is_admin, "admin"),
	COD_FIELD(struct cod_accounted_user, given.shares, "shares"),
	COD_FIELD(struct cod_accounted_user, given.max_jobs, "max-jobs"),
	COD_FIELD(struct cod_accounted_user, given.max_submit, "max-submit"),
	COD_FIELD(struct cod_accounted_user, given.max_cpus, "max-cpus"),
	COD_FIELD(struct cod_accounted_user, given.max_gpus, "max-gpus"),
	COD_FIELD(struct cod_accounted_user, restated, "restated"),
	COD_FIELD(struct cod_accounted_user, closed, "closed"),
	{ 0 },
};
const struct cod_schema cod_accounted_user_schema = { .size = sizeof(struct cod_accounted_user),
	                                              .fields = user_fields };

static const struct cod_field fields[] = {
	COD_KEYED_LIST(struct cod_accounting_state, users, "users", &cod_accounted_user_schema, .always = true),
	COD_FIELD(struct cod_accounting_state, private_data, "private_data", .always = true),
	{ 0 },
};
const struct cod_schema cod_accounting_state_schema = { .size = sizeof(struct cod_accounting_state),
	                                                .fields = fields,
	                                                .version = 1 };

void cod_accounting_state_load(struct cod_accounting_state *ret)
{
	cod_schema_load(&cod_accounting_state_schema, COD_ACCOUNTING_STATE_PATH, ret, &(struct cod_error){ 0 });
}

bool cod_accounting_state_store(const struct cod_accounting_state *state, struct cod_error *err)
{
	return cod_schema_store(&cod_accounting_state_schema, state, COD_ACCOUNTING_STATE_PATH, 0600, err);
}

struct cod_accounted_user *cod_accounting_state_find(const struct cod_accounting_state *state, const char *name)
{
	cod_each (user, state->users)
		if (cod_equal(user->given.name, name))
			return user;
	return NULL;
}
