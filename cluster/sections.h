/*
 * The kinds of section that a cluster file can have besides [cluster], [head] and [slurm]. Reading, printing, comparing
 * and the reference all go by this table, so a new kind is a struct in the spec, a table of options and a row here.
 */
#pragma once

#include "cluster/spec.h"

enum cod_section_id {
	COD_SECTION_GROUP,
	COD_SECTION_PARTITION,
	COD_SECTION_ACCOUNT,
	COD_SECTION_PROJECT,
	COD_SECTION_USER,
	COD_SECTION_MOUNT,
	COD_SECTION_DIRECTORY,
	COD_SECTION_MAIL,
	COD_SECTION_ALERTS,
	COD_SECTION_KINDS,
};

struct cod_section_kind {
	const char *word, *heading; /* such as "user" and "[user NAME]" */
	const struct cod_option *options;
	enum cod_option_scope scope; /* of the options in that table that are this kind's */
	const struct cod_schema *schema;
	/* Where the spec has them: a list, or a pointer if the kind has no names. */
	size_t offset;
	size_t origins_offset;
	size_t slurm_offset; /* of the settings of a partition that go by Slurm's names; 0 if it takes none */

	/* These are for a kind whose sections have names. The name is the first member of its struct. */
	const char *plural; /* also the list's key in JSON */
	const char *name_key;
	size_t max;
	bool (*check_name)(const char *name, struct cod_error *err);
};

extern const struct cod_section_kind cod_section_kinds[COD_SECTION_KINDS];

#define cod_each_section_kind(kind)                                                                                    \
	for (const struct cod_section_kind *kind = cod_section_kinds; (kind) < cod_section_kinds + COD_SECTION_KINDS;  \
	     (kind)++)

/* One section of a spec, into which it points. */
struct cod_section {
	const char *name; /* NULL if its kind has no names */
	void *object;     /* NULL if there is no such section */
	struct cod_origins *origins;
	struct cod_pairs *slurm; /* NULL if its kind takes no settings by Slurm's names */
};

size_t cod_sections_count(const struct cod_section_kind *kind, const struct cod_spec *spec);
struct cod_section cod_section_at(const struct cod_section_kind *kind, const struct cod_spec *spec, size_t index);
struct cod_section cod_section_find(const struct cod_section_kind *kind, const struct cod_spec *spec, const char *name);
/* Adds a section that has every default. It checks the name, and that there is room. */
bool cod_section_add(const struct cod_section_kind *kind, struct cod_spec *spec, const char *name,
                     struct cod_section *ret, struct cod_error *err);
/* Replaces @to's sections of this kind with copies of @from's. */
void cod_sections_copy(const struct cod_section_kind *kind, struct cod_spec *to, const struct cod_spec *from);
/* Such as "user ada", or "mail". */
char *cod_section_title(const struct cod_section_kind *kind, const struct cod_section *section);
