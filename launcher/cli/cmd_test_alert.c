#include "common/progress.h"
#include "launcher/cli/commands.h"
#include "launcher/ops/alert_test.h"

static bool test_alert(struct cod_arguments *arguments, struct cod_error *err)
{
	struct cod_target target;
	cod_auto(cod_access, access);
	if (!cod_command_target(arguments, &access, &target, err))
		return false;

	cod_auto(cod_alert_test, test);
	if (!cod_alert_test_run(&target, &test, err))
		return false;

	cod_progress_clear();
	cod_autofree char *text = cod_alert_test_text(&test);
	if (cod_flag_given(arguments, "json"))
		cod_schema_print(&cod_alert_test_schema, &test);
	else
		fputs(text, stdout);

	if (!cod_alert_test_has_passed(&test))
		arguments->exit_status = COD_EXIT_FAILURE;
	return true;
}

const struct cod_verb cod_test_alert_verb = {
	.name = "test-alert",
	.usage = "[NAME]",
	.summary = "Send a test alert by mail and to the webhook, and say how each has fared",
	.examples = "  cod test-alert lab\n",
	.flags = COD_FLAGS(COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = test_alert,
};
