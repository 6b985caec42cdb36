#include "cluster/layer.h"

void cod_layer_init(struct cod_layer *ret)
{
	*ret = (struct cod_layer){ .spec = cod_spec_new() };
	cod_group_init(&ret->group, "");
}

void cod_layer_clear(struct cod_layer *layer)
{
	cod_spec_free(cod_take(layer->spec));
	cod_group_clear(&layer->group);
	cod_access_clear(&layer->access);
}

struct cod_layer_target cod_layer_target_of(struct cod_layer *layer, const struct cod_option *option)
{
	switch (option->scope) {
	case COD_OF_CLUSTER:
		return (struct cod_layer_target){ layer->spec, &layer->spec->origins };
	case COD_OF_GROUP:
		return (struct cod_layer_target){ &layer->group, &layer->group.origins };
	default:
		return (struct cod_layer_target){ NULL, &layer->access.origins };
	}
}

void cod_layer_note_origins(const struct cod_layer_target *target, const struct cod_option *option, size_t count,
                            const char *file, int line)
{
	for (size_t i = 0; i < count; i++)
		cod_origins_add(target->origins, option, file, line);
}

/* A file of keys gives several items at once. */
static size_t count_keys(const struct cod_layer_target *target, const struct cod_option *option)
{
	if (option->type != COD_OPTION_SSH_KEYS)
		return 0;
	const struct cod_strings *keys = cod_field_member(&option->field, target->section);
	return keys->count;
}

bool cod_layer_set(struct cod_layer *layer, const struct cod_layer_target *target, const struct cod_option *option,
                   const char *text, const char *file, int line, struct cod_error *err)
{
	size_t keys_before = count_keys(target, option);
	bool is_set = target->section ? cod_option_set(option, text, target->section, err)
	                              : cod_access_set(&layer->access, option, text, err);
	if (!is_set)
		return false;

	size_t added = count_keys(target, option) - keys_before;
	cod_layer_note_origins(target, option, added ?: 1, file, line);
	return true;
}
