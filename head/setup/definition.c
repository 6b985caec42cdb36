#include "head/setup/definition.h"

#include "cluster/node_config.h"
#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/map.h"
#include "head/setup/change_log.h"

#define FORMAT_VERSION 1
#define LOCK_PATH COD_MACHINE_RUN "/definition.lock"
#define LOCK_WAIT_MS (15 * COD_MINUTE)

/* The file is the definition with a version. */
struct stored {
	struct cod_definition definition;
};

static const struct cod_field stored_fields[] = {
	COD_INLINE(struct stored, definition, &cod_definition_schema),
	{ 0 },
};

static const struct cod_schema stored_schema = {
	.size = sizeof(struct stored),
	.fields = stored_fields,
	.version = FORMAT_VERSION,
	.what = "the cluster's settings",
};

/* As much of that as a status needs, which is asked for often. */
struct counters {
	int64_t generation;
};

static const struct cod_field counters_fields[] = {
	COD_FIELD(struct counters, generation, "generation"),
	{ 0 },
};

static const struct cod_schema counters_schema = { .size = sizeof(struct counters), .fields = counters_fields };

void cod_head_definition_free(struct cod_definition *definition)
{
	cod_schema_free(&cod_definition_schema, definition);
}

/* Only the head sees which uids and gids are free, and it notes its choice in the spec that it runs on. */
static bool add_uids(struct cod_spec *spec, struct cod_error *err)
{
	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;

	cod_automap struct cod_map running = { 0 };
	cod_map_index(&running, config.spec->users, name);
	cod_automap struct cod_map defined = { 0 };
	cod_map_index(&defined, spec->users, name);
	cod_each (user, spec->users) {
		const struct cod_user *known = cod_map_get(&running, user->name);
		if (known && !user->uid)
			user->uid = known->uid;
	}

	cod_each (former, config.spec->derived.former_users)
		if (!cod_map_get(&defined, former->name))
			cod_named_numbers_set(&spec->derived.former_users, former->name, former->value);
	cod_projects_take_gids(config.spec, spec);
	return true;
}

bool cod_head_definition_read(const char *path, struct cod_definition **ret, struct cod_error *err)
{
	*ret = NULL;
	if (!cod_file_exists(path))
		return true;

	struct stored stored;
	if (!cod_schema_load(&stored_schema, path, &stored, err))
		return false;

	*ret = cod_new(1, sizeof(**ret));
	**ret = stored.definition;
	return true;
}

bool cod_head_definition_write(const char *path, const struct cod_definition *definition, struct cod_error *err)
{
	return cod_schema_store(&stored_schema, &(struct stored){ *definition }, path, 0600, err);
}

bool cod_head_definition_load(struct cod_definition **ret, struct cod_error *err)
{
	cod_autodefinition struct cod_definition *definition = NULL;
	if (!cod_head_definition_read(COD_DEFINITION_PATH, &definition, err))
		return false;
	if (definition && !add_uids(definition->spec, err))
		return false;

	*ret = cod_take(definition);
	return true;
}

bool cod_head_definition_load_earlier(struct cod_definition **ret, struct cod_error *err)
{
	return cod_head_definition_read(COD_EARLIER_DEFINITION_PATH, ret, err);
}

int64_t cod_head_definition_generation(void)
{
	struct counters counters = { 0 };
	cod_schema_load(&counters_schema, COD_DEFINITION_PATH, &counters, &(struct cod_error){ 0 });
	return counters.generation;
}

bool cod_head_definition_lock(const struct cod_definition *wanted, int *ret_lock, struct cod_error *err)
{
	cod_autoclose int lock = -1;
	if (!cod_file_lock(LOCK_PATH, "another admin's change", LOCK_WAIT_MS, &lock, err))
		return false;

	cod_autodefinition struct cod_definition *current = NULL;
	if (!cod_head_definition_load(&current, err))
		return false;
	if (current && current->revision != wanted->revision)
		return cod_fail(
			err, COD_ERROR_STALE,
			"another admin has changed the cluster while this command ran; see 'cod logs --changes', "
			"and run it again");

	*ret_lock = cod_take_fd(&lock);
	return true;
}

/* Whether a change was allowed is not the log's concern. */
static void describe_changes(const struct cod_spec *old, const struct cod_spec *new, struct cod_strings *lines)
{
	cod_auto(cod_diff, diff);
	cod_spec_diff(old, new, &(struct cod_diff_rules){ 0 }, &diff);
	cod_strings_extend(lines, cod_strings_argv(&diff.changes));
	cod_strings_extend(lines, cod_strings_argv(&diff.obstacles));
}

bool cod_head_definition_store(const struct cod_definition *wanted, struct cod_error *err)
{
	cod_autodefinition struct cod_definition *current = NULL;
	if (!cod_head_definition_load(&current, err))
		return false;

	cod_autospec struct cod_spec *spec = cod_spec_copy(wanted->spec);
	if (!add_uids(spec, err))
		return false;

	cod_autostrings struct cod_strings lines = { 0 };
	if (current)
		describe_changes(current->spec, spec, &lines);
	else
		cod_strings_addf(&lines, "the head now stores the settings of cluster %s", spec->name);

	struct stored stored = { .definition = *wanted };
	stored.definition.spec = spec;
	stored.definition.revision = wanted->revision + 1;
	stored.definition.generation = (current ?: wanted)->generation + (lines.count > 0);
	if (!cod_schema_store(&stored_schema, &stored, COD_DEFINITION_PATH, 0600, err))
		return false;

	return lines.count == 0 || cod_change_log_add(stored.definition.generation, &lines, err);
}
