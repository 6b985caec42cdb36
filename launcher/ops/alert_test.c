#include "launcher/ops/alert_test.h"

#include "common/progress.h"
#include "launcher/ops/head_call.h"

bool cod_alert_test_run(const struct cod_target *target, struct cod_alert_test *ret, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_remote_open(target, false, &remote, err))
		return false;

	cod_progress("Sending a test alert");
	return cod_head_call(&remote, &cod_route_test_alert, NULL, ret, err);
}
