#include "launcher/report.h"

#include "common/progress.h"

bool cod_report_state(const struct cod_arguments *arguments, const char *name, const char *state)
{
	json_auto_t *result = json_pack("{s:s, s:s}", "name", name, "state", state);
	cod_progress_clear();
	if (cod_flag_given(arguments, "json"))
		cod_json_print(result);
	else
		printf("Cluster %s is %s.\n", name, state);
	return true;
}
