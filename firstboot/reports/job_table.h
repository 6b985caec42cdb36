/* Prints jobs in the columns and the layouts of sacct(1). */
#pragma once

#include "firstboot/reports/job_list.h"

struct cod_job_table {
	const char *format;    /* names of columns, each with an optional %WIDTH, parted by commas */
	const char *delimiter; /* NULL for aligned columns */
	bool ends_with_delimiter, has_heading;
};

/* A column that only accounting can fill stays empty, and is named on standard error. */
void cod_job_table_print(const struct cod_job_table *table, const struct cod_job *const *jobs, size_t count);
/* Lists the columns that can be filled. */
void cod_job_table_print_columns(void);
