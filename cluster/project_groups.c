#include "cluster/project_groups.h"

#include "cluster/spec.h"
#include "common/map.h"

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_project_group, name, "name", .required = true),
	COD_FIELD(struct cod_project_group, gid, "gid", .required = true),
	COD_FIELD(struct cod_project_group, members, "members"),
	{ 0 },
};

const struct cod_schema cod_project_group_schema = { .size = sizeof(struct cod_project_group), .fields = fields };

void cod_project_groups_of(const struct cod_spec *spec, struct cod_project_groups *ret)
{
	cod_each (project, spec->projects)
		if (project->gid)
			*cod_list_add(ret) =
				(struct cod_project_group){ .name = cod_copy(project->name), .gid = project->gid };

	cod_automap struct cod_map by_name = { 0 };
	cod_map_index(&by_name, *ret, name);
	cod_each (user, spec->users) {
		cod_each (name, user->projects) {
			struct cod_project_group *group = cod_map_get(&by_name, *name);
			if (group)
				cod_strings_add(&group->members, user->name);
		}
	}
}

void cod_project_groups_clear(struct cod_project_groups *groups)
{
	cod_schema_clear_list(&cod_project_group_schema, groups);
}
