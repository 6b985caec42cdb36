/* Who has used how much of a cluster, and at what cost. */
#pragma once

#include "cluster/usage_api.h"
#include "launcher/ops/remote.h"

bool cod_usage_of(const struct cod_target *target, const struct cod_usage_request *request,
                  struct cod_usage_report *ret, struct cod_error *err);

/*
 * The lines of a table: the rows, and then the idle time, the head and the total, which get names in parentheses. They
 * borrow from @report, so only the list is to be freed.
 */
struct cod_usage_rows cod_usage_lines(const struct cod_usage_report *report);
/* The same lines for a spreadsheet, which takes none of the names for a formula. */
char *cod_usage_csv(const struct cod_usage_report *report);
/* With @decimals, and never with a minus sign before zeros. */
char *cod_usage_number_text(double number, int decimals);
