/* A project: a Unix group on every machine, and the folder that its members share. */
#pragma once

#include "cluster/origins.h"

#define COD_PROJECTS_MAX 1000
#define COD_PROJECTS_FOLDER "/projects"
/* Of those that cod picks. It is far from the uids, so that those go on in order. */
#define COD_FIRST_GID 50001

struct cod_project {
	char *name;
	int64_t gid; /* 0 until the head has chosen one */
	int64_t disk_quota_gb;
	struct cod_origins origins;
};

struct cod_projects {
	struct cod_project *items;
	size_t count;
};

COD_DEFINE_CLEAR(cod_project)

extern const struct cod_option cod_project_options[];

struct cod_spec;

bool cod_project_check_name(const char *name, struct cod_error *err);
/* NULL if there is none. */
struct cod_project *cod_projects_find(const struct cod_projects *projects, const char *name);
/* Checks the projects, and that the users name no others. */
bool cod_projects_check(const struct cod_spec *spec, struct cod_error *err);
/* Gives the projects of @wanted the gids that they have in @current, and takes its users out of those that it lacks. */
void cod_projects_carry_over(const struct cod_spec *current, struct cod_spec *wanted);
/* Gives the projects of @spec the gids that the head has chosen, which @settled has. */
void cod_projects_take_gids(const struct cod_spec *settled, struct cod_spec *spec);

/* Whether the cluster has projects, or has had some. Until then /projects is free for any other use. */
bool cod_spec_has_projects(const struct cod_spec *spec);
/* Whether it has, and their folders are on its own storage rather than on a file server. */
bool cod_spec_owns_projects_folder(const struct cod_spec *spec);
