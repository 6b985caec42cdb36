/* Turns what people put into a roster's cells into the forms that a user's settings have. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/* Whether @cell is empty, or has a filler such as "-" or "N/A". */
bool cod_roster_cell_is_blank(const char *cell);
/* Of "Ada <ada@example.org>" or "mailto:ada@example.org", the address alone. */
char *cod_roster_cell_address(const char *cell);
/* Joins a name from its columns, of which any may be "". */
char *cod_roster_cell_name(const char *name, const char *first, const char *last);
/* Puts each of the cell's SSH keys on a line of its own. */
bool cod_roster_cell_keys(const char *cell, char **ret_lines, struct cod_error *err);
/* As YYYY-MM-DD. A date that could be either of two days fails. */
bool cod_roster_cell_date(const char *cell, char **ret_date, struct cod_error *err);
