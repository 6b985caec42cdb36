#pragma once

#include "cluster/delivery_report.h"
#include "head/chores/chore.h"

extern const struct cod_chore cod_mail_chore;

void cod_mail_describe(struct cod_delivery_report *ret);
