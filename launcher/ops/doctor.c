#include "launcher/ops/doctor.h"

#include "common/process.h"
#include "launcher/ops/preflight.h"

const char *const cod_verdict_names[] = {
	[COD_FINE] = "ok", [COD_WARNING] = "warning", [COD_PROBLEM] = "problem", NULL
};

static const struct cod_field finding_fields[] = {
	COD_FIELD(struct cod_finding, check, "check", .always = true),
	COD_ENUM(struct cod_finding, verdict, "result", cod_verdict_names, .always = true),
	COD_FIELD(struct cod_finding, detail, "detail", .always = true),
	{ 0 },
};

static const struct cod_schema finding_schema = { .size = sizeof(struct cod_finding), .fields = finding_fields };

static const struct cod_field diagnosis_fields[] = {
	COD_FIELD(struct cod_diagnosis, ready, "ready", .always = true),
	COD_LIST(struct cod_diagnosis, findings, "checks", &finding_schema, .always = true),
	{ 0 },
};

const struct cod_schema cod_diagnosis_schema = { .size = sizeof(struct cod_diagnosis), .fields = diagnosis_fields };

static void add_finding(struct cod_diagnosis *diagnosis, const char *check, enum cod_verdict verdict,
                        const struct cod_error *detail)
{
	*cod_list_add(&diagnosis->findings) =
		(struct cod_finding){ cod_copy(check), verdict, cod_copy(detail->message) };
	if (verdict == COD_PROBLEM)
		diagnosis->ready = false;
}

static void check_tool(struct cod_diagnosis *diagnosis, const char *program, const char *package)
{
	struct cod_error detail;
	bool is_found = cod_process_need(program, package, &detail);
	add_finding(diagnosis, program, cod_check_conclude(is_found, "installed", &detail), &detail);
}

/* The builder knows best what it needs. */
static void check_builder(struct cod_diagnosis *diagnosis, const struct cod_provider *provider)
{
	cod_autofree char *builder = cod_path_beside_program("cod-image");
	struct cod_command command = { .argv = COD_ARGV(builder, "check", provider->name), .speaks_for_itself = true };
	struct cod_error detail;
	bool is_fine = cod_process_run(&command, NULL, &detail);
	add_finding(diagnosis, "image building", cod_check_conclude(is_fine, "its tools are installed", &detail),
	            &detail);
}

bool cod_doctor_examine(const struct cod_spec *spec, struct cod_diagnosis *ret, struct cod_error *err)
{
	const struct cod_provider *provider;
	if (!cod_provider_of_spec(spec, &provider, err))
		return false;

	ret->ready = true;
	check_tool(ret, "ssh", "openssh-client");
	check_tool(ret, "ssh-keygen", "openssh-client");
	check_builder(ret, provider);
	for (const struct cod_check *const *check = provider->checks; *check; check++) {
		struct cod_error detail;
		enum cod_verdict verdict = (*check)->run(cod_spec_total_nodes(spec), &detail);
		add_finding(ret, (*check)->name, verdict, &detail);
	}
	return true;
}
