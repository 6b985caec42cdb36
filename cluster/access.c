#include "cluster/access.h"

static const struct cod_field *next_location_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_options, COD_OF_LOCATION, previous);
}

static const struct cod_field location_fields[] = {
	COD_OTHER_TEXTS(struct cod_location, of_provider),
	{ 0 },
};

const struct cod_schema cod_location_schema = {
	.size = sizeof(struct cod_location),
	.fields = location_fields,
	.next_field = next_location_option,
};

/* The credentials have no key, so that they cannot be written by mistake. */
static const struct cod_field access_fields[] = {
	COD_INLINE(struct cod_access, location, &cod_location_schema),
	COD_FIELD(struct cod_access, credentials, NULL),
	COD_LIST(struct cod_access, origins, NULL, &cod_origin_schema),
	{ 0 },
};

const struct cod_schema cod_access_schema = { .size = sizeof(struct cod_access), .fields = access_fields };

const struct cod_option *cod_option_at(const struct cod_option *const *tables, size_t index)
{
	cod_each_option (option, cod_options)
		if (index-- == 0)
			return option;

	for (; tables && *tables; tables++)
		cod_each_option (option, *tables)
			if (index-- == 0)
				return option;
	return NULL;
}

const struct cod_option *cod_access_option_at(const struct cod_option *const *tables, size_t index)
{
	const struct cod_option *option;
	for (size_t i = 0; (option = cod_option_at(tables, i)); i++) {
		bool is_for_access = option->scope == COD_OF_LOCATION || option->scope == COD_OF_CREDENTIAL;
		if (is_for_access && index-- == 0)
			return option;
	}
	return NULL;
}

bool cod_access_set(struct cod_access *access, const struct cod_option *option, const char *text, struct cod_error *err)
{
	if (!option->of_provider)
		return cod_option_set(option, text, &access->location, err);
	if (!cod_option_check_text(option, text, err))
		return false;

	bool is_stored = option->scope == COD_OF_LOCATION;
	cod_pairs_set(is_stored ? &access->location.of_provider : &access->credentials, option->flag.name, text);
	return true;
}

bool cod_access_from_flags(const struct cod_pairs *flags, const struct cod_option *const *tables,
                           struct cod_access *access, struct cod_error *err)
{
	const struct cod_option *option;
	for (size_t i = 0; (option = cod_access_option_at(tables, i)); i++) {
		const char *text = cod_pairs_get(flags, option->flag.name);
		if (text && !cod_access_set(access, option, text, err))
			return cod_fail_within(err, "--%s", option->flag.name);
	}
	return true;
}

const char *cod_location_get(const struct cod_location *location, const struct cod_option *option)
{
	if (option->scope != COD_OF_LOCATION)
		return NULL;
	if (option->of_provider)
		return cod_pairs_get(&location->of_provider, option->flag.name);
	return *(char **)cod_field_member(&option->field, location);
}

const char *cod_access_get(const struct cod_access *access, const struct cod_option *option)
{
	if (option->scope == COD_OF_CREDENTIAL)
		return cod_pairs_get(&access->credentials, option->flag.name);
	return cod_location_get(&access->location, option);
}

void cod_location_update(struct cod_location *location, const struct cod_location *others)
{
	cod_each_option (option, cod_options)
		if (cod_location_get(others, option))
			cod_field_copy(&option->field, others, location);
	cod_pairs_update(&location->of_provider, &others->of_provider);
}

bool cod_access_read(const struct cod_access *access, const struct cod_option *table, void *settings,
                     struct cod_error *err)
{
	cod_each_option (option, table) {
		const char *text = cod_access_get(access, option);
		if (text && !cod_option_set(option, text, settings, err))
			return cod_fail_within(err, "%s", option->flag.name);
	}
	return true;
}

void cod_location_write(struct cod_location *location, const struct cod_option *table, const void *settings)
{
	cod_each_option (option, table) {
		const char *text = *(char **)cod_field_member(&option->field, settings);
		if (option->scope == COD_OF_LOCATION && text)
			cod_pairs_set(&location->of_provider, option->flag.name, text);
	}
}
