#include "cluster/project.h"

#include "cluster/spec.h"

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_project, member, key, .read = cod_option_read), .flag = { key, __VA_ARGS__ }

const struct cod_option cod_project_options[] = {
	{ ROW(gid, "gid", "N", "the id of the project's Unix group", .implied = "the next unused one"),
	  .type = COD_OPTION_COUNT, .min = COD_LOWEST_UID, .max = COD_LAST_UID },
	{ ROW(disk_quota_gb, "disk-quota", "GB", "how much the project's folder may hold"), COD_DISK_QUOTA_OPTION },
	{ .flag = { 0 } },
};

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_project, name, "name", .always = true),
	COD_LIST(struct cod_project, origins, NULL, &cod_origin_schema),
	{ 0 },
};

static const struct cod_field *next_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_project_options, COD_OF_CLUSTER, previous);
}

static bool complete(void *object, struct cod_error *err)
{
	const struct cod_project *project = object;
	return cod_project_check_name(project->name ?: "", err);
}

const struct cod_schema cod_project_schema = {
	.size = sizeof(struct cod_project),
	.fields = fields,
	.next_field = next_option,
	.complete = complete,
};

bool cod_project_check_name(const char *name, struct cod_error *err)
{
	return cod_name_check("a project", name, err);
}

struct cod_project *cod_projects_find(const struct cod_projects *projects, const char *name)
{
	cod_each (project, *projects)
		if (cod_equal(project->name, name))
			return project;
	return NULL;
}

bool cod_projects_check(const struct cod_spec *spec, struct cod_error *err)
{
	cod_each (user, spec->users) {
		cod_each (name, user->projects) {
			if (cod_projects_find(&spec->projects, *name))
				continue;
			cod_fail_usage(err, "user %s: the cluster has no project %s; add [project %s] to its file",
			               user->name, *name, *name);
			return cod_fail_at(err, user, projects);
		}
	}
	return true;
}
