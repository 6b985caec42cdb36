#include "cluster/boot_report.h"

#include "common/file.h"
#include "common/json.h"

static json_t *write_text_or_null(const struct cod_field *field, const void *object)
{
	const char *const *text = cod_field_member(field, object);
	return json_string(*text) ?: json_null();
}

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_boot_report, instance, "instance", .always = true, .write = write_text_or_null),
	COD_FIELD(struct cod_boot_report, phase, "phase", .always = true, .write = write_text_or_null),
	COD_FIELD(struct cod_boot_report, timings, "timings", .always = true),
	COD_FIELD(struct cod_boot_report, error, "error"),
	{ 0 },
};

const struct cod_schema cod_boot_report_schema = {
	.size = sizeof(struct cod_boot_report),
	.fields = fields,
	.version = COD_PROTOCOL_VERSION,
	.what = "the boot report",
};

bool cod_boot_report_load(struct cod_boot_report *ret, struct cod_error *err)
{
	return cod_schema_load(&cod_boot_report_schema, COD_BOOT_REPORT_PATH, ret, err);
}

/* The report lasts only until the next boot, so this does not wait for the disk. */
bool cod_boot_report_store(const struct cod_boot_report *report, struct cod_error *err)
{
	if (!cod_folder_make(COD_MACHINE_RUN, 0755, err))
		return false;

	cod_autofree char *text = cod_schema_dump(&cod_boot_report_schema, report);
	return cod_file_put(COD_BOOT_REPORT_PATH, text, 0600, err);
}
