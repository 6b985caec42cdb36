#pragma once

#include "cluster/alert_api.h"
#include "launcher/ops/remote.h"

/* Has the head send a test alert on each of its channels. A channel's failure is in *@ret, and is none of this. */
bool cod_alert_test_run(const struct cod_target *target, struct cod_alert_test *ret, struct cod_error *err);
