/* Where each setting of a section came from. Origins are not stored, so a spec that has been loaded has none. */
#pragma once

#include "cluster/options.h"

struct cod_origin {
	const struct cod_option *option; /* NULL for the section's heading */
	char *file;                      /* NULL for a flag */
	int line;
};

/* An option that gathers has an origin for each item. One that has none is at its default. */
struct cod_origins {
	struct cod_origin *items;
	size_t count;
};

extern const struct cod_schema cod_origin_schema;

void cod_origins_add(struct cod_origins *origins, const struct cod_option *option, const char *file, int line);
/* The first origin of @option, or NULL. */
const struct cod_origin *cod_origins_find(const struct cod_origins *origins, const struct cod_option *option);
/* Gives @option the origins that it has in @from. */
void cod_origins_replace(struct cod_origins *origins, const struct cod_origins *from, const struct cod_option *option);
/* Whether @option has a value in @section, or the user has said that it is off. */
bool cod_option_is_shown(const struct cod_option *option, const void *section, const struct cod_origins *origins);
/* "file:line" or "--flag"; "default" for NULL. */
char *cod_origin_text(const struct cod_origin *origin);

const struct cod_origin *cod_origins_find_offset(const struct cod_origins *origins, size_t offset);
/* The origin of a @member of a spec, a group, a user or a mount; NULL unless the user gave it. */
#define cod_origin_of(section, member)                                                                                 \
	cod_origins_find_offset(&(section)->origins, offsetof(__typeof__(*(section)), member))

/* Puts the file and line before the message, if @origin is in a file. It may be NULL. */
void cod_error_set_origin(struct cod_error *err, const struct cod_origin *origin);
/* False, with the error placed at the line that set @member. */
#define cod_fail_at(err, section, member) (cod_error_set_origin(err, cod_origin_of(section, member)), cod_false())
/* The same for the heading of a group, a user or a mount. */
#define cod_fail_at_heading(err, section)                                                                              \
	(cod_error_set_origin(err, cod_origins_find(&(section)->origins, NULL)), cod_false())
