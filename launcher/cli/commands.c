#include "launcher/cli/commands.h"

#include "common/progress.h"

const char *cod_command_cluster(const struct cod_arguments *arguments)
{
	return arguments->word_count > 0 ? arguments->words[0] : NULL;
}

bool cod_command_access(const struct cod_arguments *arguments, struct cod_access *access, struct cod_error *err)
{
	return cod_access_from_flags(&arguments->flags, cod_provider_options(), access, err);
}

bool cod_command_target(const struct cod_arguments *arguments, struct cod_access *access, struct cod_target *ret,
                        struct cod_error *err)
{
	/* Not every verb has --provider. */
	*ret = (struct cod_target){
		.name = cod_command_cluster(arguments),
		.cloud = cod_pairs_get(&arguments->flags, "provider"),
		.access = access,
	};
	return cod_command_access(arguments, access, err);
}

bool cod_command_spec(const struct cod_arguments *arguments, struct cod_spec **ret, struct cod_access *access,
                      struct cod_error *err)
{
	return cod_spec_from_flags(&arguments->flags, cod_provider_options(), ret, access, err);
}

static bool ask_on_terminal(const char *consequence, void *context, struct cod_error *err)
{
	(void)context;
	return cod_confirm(false, consequence, err);
}

static bool take_as_agreed(const char *consequence, void *context, struct cod_error *err)
{
	(void)context;
	return cod_confirm(true, consequence, err);
}

const struct cod_asker *cod_command_asker(const struct cod_arguments *arguments)
{
	static const struct cod_asker terminal = { .confirm = ask_on_terminal };
	static const struct cod_asker agreed = { .confirm = take_as_agreed };
	return cod_flag_given(arguments, "yes") ? &agreed : &terminal;
}

void cod_command_add_optional(struct cod_table *table, struct cod_optional number)
{
	if (number.is_set)
		cod_table_add_number(table, number.value);
	else
		cod_table_add(table, NULL);
}
