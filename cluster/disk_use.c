#include "cluster/disk_use.h"

#define GB ((double)COD_MIB * 1024)

const char *const cod_disk_kind_names[] = {
	[COD_DISK_HOME] = "home",
	[COD_DISK_HEAD] = "head",
	[COD_DISK_USER] = "user",
	[COD_DISK_PROJECT] = "project",
	NULL,
};

static const struct cod_field use_fields[] = {
	COD_ENUM(struct cod_disk_use, kind, "kind", cod_disk_kind_names, .always = true),
	COD_FIELD(struct cod_disk_use, name, "name"),
	COD_FIELD(struct cod_disk_use, used_bytes, "used_bytes", .always = true),
	COD_FIELD(struct cod_disk_use, limit_bytes, "limit_bytes", .always = true),
	COD_FIELD(struct cod_disk_use, used_files, "used_files"),
	COD_FIELD(struct cod_disk_use, limit_files, "limit_files"),
	{ 0 },
};
const struct cod_schema cod_disk_use_schema = { .size = sizeof(struct cod_disk_use), .fields = use_fields };

static const struct cod_field report_fields[] = {
	COD_LIST(struct cod_disk_report, uses, "disks", &cod_disk_use_schema),
	COD_FIELD(struct cod_disk_report, home_lacks_quotas, "home_lacks_quotas"),
	COD_FIELD(struct cod_disk_report, not_enforced, "disk_quotas_not_enforced"),
	{ 0 },
};
const struct cod_schema cod_disk_report_schema = { .size = sizeof(struct cod_disk_report), .fields = report_fields };

static int percent_of(int64_t used, int64_t limit)
{
	double percent = limit > 0 && used > 0 ? (double)used * 100 / (double)limit : 0;
	return percent < INT32_MAX ? (int)percent : INT32_MAX;
}

int cod_disk_use_percent(const struct cod_disk_use *use)
{
	return (int)cod_max(percent_of(use->used_bytes, use->limit_bytes),
	                    percent_of(use->used_files, use->limit_files));
}

char *cod_disk_use_sentence(const struct cod_disk_use *use)
{
	double used_gb = (double)use->used_bytes / GB;
	double limit_gb = (double)use->limit_bytes / GB;
	int percent = percent_of(use->used_bytes, use->limit_bytes);
	if (cod_disk_use_is_quota(use))
		return cod_format("%s %s has used %.1f GB of a disk quota of %.0f GB (%d%%).",
		                  use->kind == COD_DISK_USER ? "User" : "Project", use->name ?: "", used_gb, limit_gb,
		                  percent);

	char *text = cod_format("%s is %d%% full (%.1f of %.1f GB)",
	                        use->kind == COD_DISK_HOME ? "The disk for /home" : "The head's own disk", percent,
	                        used_gb, limit_gb);
	int files_percent = percent_of(use->used_files, use->limit_files);
	if (files_percent > percent && files_percent > 50)
		cod_append(&text, ", and has %d%% of the files that it can hold", files_percent);
	cod_append(&text, ".");
	return text;
}
