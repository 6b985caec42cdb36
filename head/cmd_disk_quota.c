/* cod-head disk-quota, which users run as disk-quota. */
#include "head/cmd_disk_quota.h"

#include "cluster/protocol.h"
#include "common/file.h"
#include "head/disks/report.h"

static void print_warnings(const struct cod_disk_report *report)
{
	cod_each (use, report->uses) {
		if (!cod_disk_use_is_quota(use) || cod_disk_use_percent(use) < COD_DISK_WARNING_PERCENT)
			continue;

		cod_autofree char *sentence = cod_disk_use_sentence(use);
		printf("Warning: %s Writes fail at the quota, so remove files or ask an admin for more.\n", sentence);
	}
}

static void print_all(const struct cod_disk_report *report)
{
	bool has_quota = false;
	cod_each (use, report->uses) {
		cod_autofree char *sentence = cod_disk_use_sentence(use);
		if (use->kind != COD_DISK_HEAD)
			puts(sentence);
		has_quota |= cod_disk_use_is_quota(use);
	}

	if (report->not_enforced)
		puts(report->not_enforced);
	else if (!has_quota)
		puts("You have no disk quota.");
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	if (!cod_file_exists(COD_HEAD_CONFIG_PATH))
		return cod_fail(err, COD_ERROR_FAILED, "only the head knows the disk quotas; run: ssh head disk-quota");

	cod_auto(cod_disk_report, report);
	cod_disk_report_read_own(&report);
	if (cod_flag_given(arguments, "json"))
		cod_schema_print(&cod_disk_report_schema, &report);
	else if (cod_flag_given(arguments, "warnings"))
		print_warnings(&report);
	else
		print_all(&report);
	return true;
}

const struct cod_verb cod_head_disk_quota_verb = {
	.name = "disk-quota",
	.summary = "Show how much of your disk quota, and of your projects', is used",
	.examples = "  cod-head disk-quota\n",
	.flags = COD_FLAGS({ .name = "warnings", .help = "show only the quotas that are nearly used up" },
	                   COD_FLAG_JSON),
	.run = run,
};
