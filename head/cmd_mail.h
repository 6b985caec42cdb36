#pragma once

#include "common/cli.h"

extern const struct cod_verb cod_head_mail_verb, cod_head_test_alert_verb;
