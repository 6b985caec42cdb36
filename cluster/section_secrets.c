#include "cluster/section_secrets.h"

#include "cluster/sections.h"

/* A secret that is set. It points into its spec. */
struct secret {
	const struct cod_section_kind *kind;
	struct cod_section section;
	const struct cod_option *option;
	char **value;
};

struct secrets {
	struct secret *items;
	size_t count;
};

static void secrets_free(struct secrets *secrets)
{
	free(secrets->items);
}

static void add_secrets(const struct cod_section_kind *kind, struct cod_section section, struct secrets *secrets)
{
	cod_each_option (option, kind->options) {
		if (option->scope != kind->scope || !option->flag.secret)
			continue;

		char **value = cod_field_member(&option->field, section.object);
		if (*value)
			*cod_list_add(secrets) = (struct secret){ kind, section, option, value };
	}
}

static struct secrets list_secrets(const struct cod_spec *spec)
{
	struct secrets secrets = { 0 };
	cod_each_section_kind (kind)
		for (size_t i = 0; i < cod_sections_count(kind, spec); i++)
			add_secrets(kind, cod_section_at(kind, spec, i), &secrets);
	return secrets;
}

bool cod_section_secrets_exist(const struct cod_spec *spec)
{
	cod_cleanup(secrets_free) struct secrets secrets = list_secrets(spec);
	return secrets.count > 0;
}

void cod_section_secrets_hide(struct cod_spec *spec)
{
	cod_cleanup(secrets_free) struct secrets secrets = list_secrets(spec);
	cod_each (secret, secrets)
		cod_set_text(secret->value, COD_HIDDEN);
}

void cod_section_secrets_carry_over(const struct cod_spec *current, struct cod_spec *wanted)
{
	cod_cleanup(secrets_free) struct secrets secrets = list_secrets(wanted);
	cod_each (secret, secrets) {
		const struct cod_field *field = &secret->option->field;
		struct cod_section old = cod_section_find(secret->kind, current, secret->section.name);
		if (cod_equal(*secret->value, COD_HIDDEN) && old.object && !cod_field_is_zero(field, old.object))
			cod_field_copy(field, old.object, secret->section.object);
	}
}

bool cod_section_secrets_check(const struct cod_spec *spec, struct cod_error *err)
{
	cod_cleanup(secrets_free) struct secrets secrets = list_secrets(spec);
	cod_each (secret, secrets) {
		if (!cod_equal(*secret->value, COD_HIDDEN))
			continue;

		const char *key = secret->option->flag.name;
		cod_fail_usage(err,
		               "the %s of %s is hidden, and this cluster has none to keep; write it out, or name a "
		               "file with %s-file",
		               key, secret->kind->heading, key);
		cod_error_set_origin(err, cod_origins_find(secret->section.origins, secret->option));
		return false;
	}
	return true;
}
