#include "firstboot/boot.h"

#include "common/clock.h"
#include "common/log.h"

static void store_report(struct cod_boot *boot, const char *error)
{
	cod_set_text(&boot->report.instance, boot->host.platform.instance);
	cod_set_text(&boot->report.error, error);

	struct cod_error err;
	if (!cod_boot_report_store(&boot->report, &err))
		cod_log("%s", err.message);
}

void cod_boot_enter(struct cod_boot *boot, const char *phase)
{
	struct cod_boot_report *report = &boot->report;
	int64_t now = cod_now_ms();
	if (report->phase) {
		const struct cod_named_number *earlier = cod_named_numbers_find(&report->timings, report->phase);
		int64_t earlier_ms = earlier ? earlier->value : 0;
		cod_named_numbers_set(&report->timings, report->phase, earlier_ms + now - boot->phase_began);
	}

	cod_set_text(&report->phase, phase);
	boot->phase_began = now;
	store_report(boot, NULL);
}

void cod_boot_complete(struct cod_boot *boot)
{
	cod_boot_enter(boot, NULL);

	cod_autofree char *timings = NULL;
	cod_each (timing, boot->report.timings)
		cod_append(&timings, "%s\"%s\":%lld", timings ? "," : "", timing->name, (long long)timing->value);
	cod_log("boot complete; milliseconds by phase: {%s}", timings ?: "");
}

void cod_boot_failed(struct cod_boot *boot, const struct cod_error *failure)
{
	if (cod_interrupted())
		return;

	cod_log("FAILED in phase %s: %s", boot->report.phase ?: "running", failure->message);
	store_report(boot, failure->message);
}

static bool applies(const struct cod_boot *boot, const struct cod_boot_step *step)
{
	if (!(step->kinds & (1 << boot->host.kind)))
		return false;
	return !step->is_needed || step->is_needed(boot);
}

bool cod_boot_run(struct cod_boot *boot, const struct cod_boot_step *table, enum cod_boot_stage stage,
                  struct cod_error *err)
{
	for (const struct cod_boot_step *step = table; step->run; step++) {
		if (step->stage != stage || !applies(boot, step))
			continue;

		if (step->phase && !cod_equal(step->phase, boot->report.phase))
			cod_boot_enter(boot, step->phase);
		if (!step->run(boot, err)) {
			cod_boot_failed(boot, err);
			return false;
		}
	}
	return true;
}

void cod_boot_free(struct cod_boot *boot)
{
	cod_host_free(&boot->host);
	cod_boot_report_clear(&boot->report);
}
