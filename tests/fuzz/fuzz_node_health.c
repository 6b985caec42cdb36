/* What nvidia-smi and loginctl print, as a node's health checks read it. */
#include "firstboot/health/gpus.h"
#include "firstboot/health/owner.h"
#include "tests/fuzz/fuzz.h"

/* Whatever a node finds, the head must be able to read its report. */
static void check_report(bool is_sound, const struct cod_health *health)
{
	fuzz_check(is_sound != cod_health_is_bad(health) && fuzz_is_one_line(health->reason));

	cod_autofree char *text = cod_schema_dump(&cod_health_schema, health);
	struct cod_health read;
	fuzz_check(cod_schema_parse(&cod_health_schema, text, strlen(text), &read, &(struct cod_error){ 0 }));
	fuzz_check(cod_schema_equal(&cod_health_schema, health, &read));
}

void fuzz_target(const struct fuzz_input *input)
{
	struct cod_gpu_watch watch = { 0 };
	for (const struct fuzz_piece *piece = input->pieces; piece < input->pieces + input->count; piece++) {
		cod_autofree char *text = cod_copy(piece->body.data ?: "");
		struct cod_health health = { .verdict = COD_HEALTH_GOOD };
		const char *status = cod_after(piece->label, "errors ");
		if (status)
			check_report(cod_gpus_judge_errors(&watch, (int)strtol(status, NULL, 10), text, &health),
			             &health);
		else if (cod_equal(piece->label, "remaps"))
			check_report(cod_gpus_judge_remaps(text, &health), &health);
		else
			cod_owner_is_at_desktop(text);
	}
}
