/* A command's result as aligned columns. */
#pragma once

#include "common/text.h"

struct cod_table {
	size_t columns;
	struct cod_strings cells; /* row after row, starting with the headings */
};

/* Declares a table with these headings, which are printed in capitals. It is freed when it goes out of scope. */
#define cod_autotable(name, ...)                                                                                       \
	cod_cleanup(cod_table_free) struct cod_table name = cod_table_new(COD_ARGV(__VA_ARGS__))

struct cod_table cod_table_new(const char *const *headings);
/* These fill the next cell, from left to right. Only a text's first line is shown; NULL or "" is shown as a dash. */
void cod_table_add(struct cod_table *table, const char *text);
void cod_table_addf(struct cod_table *table, const char *format, ...) COD_PRINTF(2);
void cod_table_add_number(struct cod_table *table, int64_t number);
/* With commas between the items. */
void cod_table_add_list(struct cod_table *table, const struct cod_strings *list);

void cod_table_print(const struct cod_table *table);
void cod_table_free(struct cod_table *table);
