#include "head/roster/activities.h"

#include "common/clock.h"
#include "head/roster/database.h"

bool cod_activities_note(struct cod_roster *roster, const struct cod_member *member,
                         const struct cod_activity *activity, struct cod_error *err)
{
	cod_autofree char *text = cod_schema_dump(&cod_activity_schema, activity);
	COD_LOCKED(roster);
	sqlite3_stmt *update = cod_db_bind(roster, "UPDATE live SET activity = ?, activity_at = ? WHERE instance = ?",
	                                   "sis", text, cod_now_ms(), member->instance);
	return cod_db_execute(roster, update, err);
}

static bool read_row(sqlite3_stmt *row, struct cod_node_activity *ret)
{
	snprintf(ret->name, sizeof(ret->name), "%s", cod_db_text(row, 0));
	ret->heard_at = sqlite3_column_int64(row, 1);

	struct cod_error ignored;
	const char *text = cod_db_text(row, 2);
	return cod_schema_parse(&cod_activity_schema, text, strlen(text), &ret->activity, &ignored);
}

bool cod_activities_list(struct cod_roster *roster, struct cod_activities *ret, struct cod_error *err)
{
	COD_LOCKED(roster);
	int64_t room;
	if (!cod_db_number(roster, cod_db_bind(roster, "SELECT count(activity) FROM live", ""), &room, err))
		return false;

	cod_autorow sqlite3_stmt *row =
		cod_db_bind(roster,
	                    "SELECT name, activity_at, activity FROM members JOIN live USING (instance)"
	                    " WHERE activity IS NOT NULL ORDER BY name",
	                    "");
	if (!row)
		return cod_db_fail(roster, err);

	*ret = (struct cod_activities){ .items = cod_new((size_t)room, sizeof(struct cod_node_activity)) };
	while ((int64_t)ret->count < room && sqlite3_step(row) == SQLITE_ROW)
		ret->count += read_row(row, &ret->items[ret->count]);
	return true;
}

/* The name is an item's first member. */
static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

const struct cod_node_activity *cod_activities_find(const struct cod_activities *activities, const char *name)
{
	if (activities->count == 0)
		return NULL;
	return bsearch(name, activities->items, activities->count, sizeof(struct cod_node_activity), by_name);
}

void cod_activities_free(struct cod_activities *activities)
{
	for (size_t i = 0; i < activities->count; i++)
		cod_activity_clear(&activities->items[i].activity);
	free(activities->items);
	*activities = (struct cod_activities){ 0 };
}
