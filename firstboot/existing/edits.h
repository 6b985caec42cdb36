/* What cod changes on an existing machine. */
#pragma once

#include "cluster/node_config.h"

enum cod_edit_kind {
	COD_EDIT_LATER, /* the daemon changes it, so it only has to be saved */
	COD_EDIT_WRITE,
	COD_EDIT_LINK,
	COD_EDIT_REMOVE,
	COD_EDIT_EMPTY_FOLDER,
};

struct cod_edit {
	char *path;
	char *action; /* in words, for the user */
	enum cod_edit_kind kind;
	char *content; /* the file's text, the link's target or the folder's owner */
};

struct cod_edits {
	struct cod_edit *items;
	size_t count;
};

/* It writes only the path and the action. */
extern const struct cod_schema cod_edit_schema;

void cod_edits_free(struct cod_edits *edits);
/* Adds one of the kind COD_EDIT_LATER. */
struct cod_edit *cod_edits_add(struct cod_edits *edits, const char *path, const char *action);

bool cod_edits_list(const struct cod_node_config *seed, struct cod_edits *ret, struct cod_error *err);
/* Makes those that come before the daemon's start. */
bool cod_edits_make(const struct cod_edits *edits, struct cod_error *err);
/* Writes the files that the machine lacks, as it does if an earlier release set it up. */
bool cod_edits_catch_up(struct cod_error *err);
/* Has logind and udev read their settings again. cod_edits_make() does so itself. */
void cod_edits_reload_daemons(void);
