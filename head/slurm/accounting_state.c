#include "head/slurm/accounting_state.h"

/* It is a text if it was stored when a user could have only one. */
static bool read_accounts(const struct cod_field *field, const json_t *value, void *user, struct cod_error *err)
{
	if (!json_is_string(value))
		return cod_field_from_json(field, value, user, err);

	cod_strings_add(cod_field_member(field, user), json_string_value(value));
	return true;
}

static const struct cod_field user_fields[] = {
	COD_FIELD(struct cod_accounted_user, given.name, NULL),
	COD_FIELD(struct cod_accounted_user, given.accounts, "account", .read = read_accounts),
	COD_FIELD(struct cod_accounted_user, given.is_admin, "admin"),
	COD_FIELD(struct cod_accounted_user, given.shares, "shares"),
	COD_FIELD(struct cod_accounted_user, given.max_jobs, "max-jobs"),
	COD_FIELD(struct cod_accounted_user, given.max_submit, "max-submit"),
	COD_FIELD(struct cod_accounted_user, given.max_cpus, "max-cpus"),
	COD_FIELD(struct cod_accounted_user, given.max_gpus, "max-gpus"),
	COD_FIELD(struct cod_accounted_user, restated, "restated"),
	COD_FIELD(struct cod_accounted_user, closed, "closed"),
	COD_FIELD(struct cod_accounted_user, is_of_directory, "of_directory"),
	COD_FIELD(struct cod_accounted_user, has_left, "has_left"),
	{ 0 },
};
const struct cod_schema cod_accounted_user_schema = { .size = sizeof(struct cod_accounted_user),
	                                              .fields = user_fields };

static const struct cod_field account_fields[] = {
	COD_OBJECT(struct cod_accounted_account, given, "given", &cod_slurm_account_schema, .required = true),
	COD_FIELD(struct cod_accounted_account, was_made, "was_made"),
	{ 0 },
};
const struct cod_schema cod_accounted_account_schema = { .size = sizeof(struct cod_accounted_account),
	                                                 .fields = account_fields };

static const struct cod_field fields[] = {
	COD_LIST(struct cod_accounting_state, accounts, "accounts", &cod_accounted_account_schema),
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
