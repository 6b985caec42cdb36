#include "system/project_groups.h"

#include "common/file.h"
#include "common/map.h"

#include <shadow.h>

#define PATH "/etc/group"
#define FILE_MAX (16 * COD_MIB)

struct index {
	struct cod_map by_name, by_gid;
};

static void index_free(struct index *index)
{
	cod_map_free(&index->by_name);
	cod_map_free(&index->by_gid);
}

/* A group that has both a project's name and its gid becomes the project's. With only one of them it is another's. */
static bool keep_if_foreign(const struct index *wanted, const char *line, struct cod_strings *kept,
                            struct cod_error *err)
{
	cod_autofree char *copy = cod_copy(line);
	char *rest = copy;
	const char *name = strsep(&rest, ":");
	const char *password = strsep(&rest, ":");
	const char *gid = strsep(&rest, ":");
	if (cod_equal(password, COD_PROJECT_MARK))
		return true;

	const struct cod_project_group *with_name = cod_map_get(&wanted->by_name, name);
	const struct cod_project_group *with_gid = cod_map_get(&wanted->by_gid, gid);
	if (with_name != with_gid)
		return cod_fail(err, COD_ERROR_EXISTS,
		                "project %s: " PATH " has a group %s with the gid %s; choose another name or gid",
		                (with_name ?: with_gid)->name, name, gid ?: "");

	if (!with_name)
		cod_strings_add(kept, line);
	return true;
}

static bool rewrite(const struct cod_project_groups *groups, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes old = { 0 };
	if (!cod_file_read(PATH, FILE_MAX, &old, err))
		return false;

	cod_cleanup(index_free) struct index wanted = { 0 };
	cod_each (group, *groups) {
		cod_autofree char *gid = cod_format("%lld", (long long)group->gid);
		cod_map_put(&wanted.by_name, group->name, group);
		cod_map_put(&wanted.by_gid, gid, group);
	}

	cod_autostrings struct cod_strings old_lines = { 0 };
	cod_autostrings struct cod_strings lines = { 0 };
	cod_strings_split(&old_lines, old.data, "\n");
	cod_each (line, old_lines)
		if (!keep_if_foreign(&wanted, *line, &lines, err))
			return false;

	cod_each (group, *groups) {
		cod_autofree char *members = cod_strings_join(cod_strings_argv(&group->members), ",");
		cod_strings_addf(&lines, "%s:" COD_PROJECT_MARK ":%lld:%s", group->name, (long long)group->gid,
		                 members);
	}

	cod_strings_add(&lines, "");
	cod_autofree char *text = cod_strings_join(cod_strings_argv(&lines), "\n");
	return cod_equal(text, old.data) || cod_file_store(PATH, text, strlen(text), 0644, err);
}

bool cod_setup_project_groups(const struct cod_project_groups *groups, struct cod_error *err)
{
	if (lckpwdf() < 0)
		return cod_fail(err, COD_ERROR_BUSY, "another program is changing this machine's groups");

	bool is_written = rewrite(groups, err);
	ulckpwdf();
	return is_written;
}
