#include "cluster/origins.h"

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_origin, file, NULL),
	{ 0 },
};

const struct cod_schema cod_origin_schema = { .size = sizeof(struct cod_origin), .fields = fields };

void cod_origins_add(struct cod_origins *origins, const struct cod_option *option, const char *file, int line)
{
	struct cod_origin *origin = cod_list_add(origins);
	origin->option = option;
	origin->line = line;
	cod_set_text(&origin->file, file);
}

const struct cod_origin *cod_origins_find(const struct cod_origins *origins, const struct cod_option *option)
{
	cod_each (origin, *origins)
		if (origin->option == option)
			return origin;
	return NULL;
}

const struct cod_origin *cod_origins_find_offset(const struct cod_origins *origins, size_t offset)
{
	cod_each (origin, *origins)
		if (origin->option && origin->option->field.offset == offset)
			return origin;
	return NULL;
}

void cod_origins_replace(struct cod_origins *origins, const struct cod_origins *from, const struct cod_option *option)
{
	for (size_t i = origins->count; i-- > 0;) {
		struct cod_origin *origin = &origins->items[i];
		if (origin->option == option) {
			free(origin->file);
			cod_list_remove(origins, origin);
		}
	}

	cod_each (origin, *from)
		if (origin->option == option)
			cod_origins_add(origins, option, origin->file, origin->line);
}

bool cod_option_is_shown(const struct cod_option *option, const void *section, const struct cod_origins *origins)
{
	return option->flag.fallback || !cod_field_is_zero(&option->field, section) ||
	       cod_origins_find(origins, option);
}

char *cod_origin_text(const struct cod_origin *origin)
{
	if (!origin)
		return cod_copy("default");
	if (origin->file)
		return cod_format("%s:%d", origin->file, origin->line);
	return cod_format("--%s", origin->option->flag.name);
}

void cod_error_set_origin(struct cod_error *err, const struct cod_origin *origin)
{
	if (origin && origin->file)
		cod_error_locate(err, origin->file, origin->line);
}
