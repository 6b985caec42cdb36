#include "cluster/project.h"

#include "cluster/protocol.h"
#include "cluster/share.h"
#include "cluster/spec.h"
#include "common/map.h"

/* The groups that every machine has. The head refuses the name of any other that it has. */
#define SYSTEM_GROUPS                                                                                                  \
	"root|daemon|bin|sys|adm|tty|disk|lp|mail|news|uucp|man|proxy|kmem|dialout|fax|voice|cdrom|floppy|tape|sudo|"  \
	"audio|dip|www-data|backup|operator|list|irc|src|shadow|utmp|video|sasl|plugdev|staff|games|users|nogroup|"    \
	"munge|" COD_ADMIN_USER "|" COD_HEAD_USER

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_project, member, key, .read = cod_option_read), .flag = { key, __VA_ARGS__ }

const struct cod_option cod_project_options[] = {
	{ ROW(gid, "gid", "N", "the id of the project's Unix group",
	      .implied = "that of its folder, or the next unused one from " COD_TEXT_OF(COD_FIRST_GID)),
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
	if (cod_matches(name, SYSTEM_GROUPS))
		return cod_fail_usage(err, "the machines have a group %s already; choose another name", name);
	return cod_name_check("a project", name, err);
}

struct cod_project *cod_projects_find(const struct cod_projects *projects, const char *name)
{
	cod_each (project, *projects)
		if (cod_equal(project->name, name))
			return project;
	return NULL;
}

static bool check_memberships(const struct cod_spec *spec, struct cod_error *err)
{
	cod_automap struct cod_map by_name = { 0 };
	cod_map_index(&by_name, spec->projects, name);
	cod_each (user, spec->users) {
		const struct cod_project *namesake = cod_map_get(&by_name, user->name);
		if (namesake) {
			cod_fail_usage(err, "project %s: the user %s has a group of that name; choose another",
			               user->name, user->name);
			return cod_fail_at_heading(err, namesake);
		}

		cod_each (name, user->projects) {
			if (cod_map_get(&by_name, *name))
				continue;
			cod_fail_usage(err, "user %s: the cluster has no project %s; add [project %s] to its file",
			               user->name, *name, *name);
			return cod_fail_at(err, user, projects);
		}
	}
	return true;
}

/* Each user has a group whose gid is their uid. */
static bool check_gids(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autofree const char **owners = cod_new(COD_LAST_UID + 1, sizeof(char *));
	cod_each (user, spec->users)
		owners[user->uid] = user->name;

	cod_each (project, spec->projects) {
		if (project->gid && owners[project->gid]) {
			cod_fail_usage(err, "project %s: gid %lld is %s's; choose another", project->name,
			               (long long)project->gid, owners[project->gid]);
			return cod_fail_at(err, project, gid);
		}
		owners[project->gid] = project->name;
	}
	return true;
}

static bool check_shares(const struct cod_spec *spec, struct cod_error *err)
{
	cod_each (share, spec->shares) {
		if (!cod_matches(cod_share_path(*share), COD_PROJECTS_FOLDER "(/.*)?"))
			continue;
		cod_fail_usage(err, "the share at %s overlaps the projects' folders; give it another mount point",
		               cod_share_path(*share));
		return cod_fail_at(err, spec, shares);
	}
	return true;
}

bool cod_projects_check(const struct cod_spec *spec, struct cod_error *err)
{
	if (!check_memberships(spec, err))
		return false;
	if (spec->projects.count == 0)
		return true;

	if (!check_gids(spec, err))
		return false;
	return check_shares(spec, err);
}

void cod_projects_take_gids(const struct cod_spec *settled, struct cod_spec *spec)
{
	spec->derived.has_had_projects |= settled->derived.has_had_projects;
	cod_each (project, spec->projects) {
		const struct cod_project *known = cod_projects_find(&settled->projects, project->name);
		if (known && !project->gid)
			project->gid = known->gid;
	}
}

/* The file has been checked, so such a membership is one that `cod user add` gave. */
void cod_projects_carry_over(const struct cod_spec *current, struct cod_spec *wanted)
{
	cod_projects_take_gids(current, wanted);
	cod_each (project, current->projects) {
		if (cod_projects_find(&wanted->projects, project->name))
			continue;
		cod_each (user, wanted->users)
			cod_strings_remove(&user->projects, project->name);
	}
}

bool cod_spec_has_projects(const struct cod_spec *spec)
{
	if (spec->derived.head_is_existing)
		return false;
	return spec->projects.count > 0 || spec->derived.has_had_projects;
}

bool cod_spec_owns_projects_folder(const struct cod_spec *spec)
{
	return cod_spec_has_projects(spec) && !cod_mounts_find(&spec->mounts, COD_PROJECTS_FOLDER);
}
