#include "launcher/cli/commands.h"

int main(int argc, char **argv)
{
	static const struct cod_verb *const verbs[] = {
		&cod_list_verb,     &cod_status_verb,  &cod_exec_verb,    &cod_ssh_verb,        &cod_ssh_config_verb,
		&cod_cp_verb,       &cod_scale_verb,   &cod_replace_verb, &cod_logs_verb,       &cod_why_verb,
		&cod_stop_verb,     &cod_start_verb,   &cod_delete_verb,  &cod_backup_verb,     &cod_doctor_verb,
		&cod_types_verb,    &cod_config_verb,  &cod_token_verb,   &cod_user_verb,       &cod_invite_verb,
		&cod_attach_verb,   &cod_detach_verb,  &cod_reach_verb,   &cod_update_verb,     &cod_upgrade_verb,
		&cod_selftest_verb, &cod_suggest_verb, &cod_usage_verb,   &cod_test_alert_verb, NULL,
	};
	return cod_cli_dispatch(
		"Manage the Slurm clusters that cod-launch creates. NAME may be left out if you have only one cluster",
		verbs, argc, argv);
}
