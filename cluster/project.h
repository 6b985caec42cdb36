/* A project: a Unix group on every machine, and the folder that its members share. */
#pragma once

#include "cluster/origins.h"

#define COD_PROJECTS_MAX 1000
#define COD_PROJECTS_FOLDER "/projects"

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
