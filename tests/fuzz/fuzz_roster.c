/* A roster, whose cells students fill in, and the plan that is made of it. */
#include "cluster/ssh_keys.h"
#include "common/text_file.h"
#include "launcher/ops/import_plan.h"
#include "tests/fuzz/fuzz.h"

/* Which keys ssh-keygen takes is not in question here. */
STAND_IN(cod_key_batch_list_rejected);
bool stand_in_cod_key_batch_list_rejected(const struct cod_key_batch *batch, struct cod_strings *ret,
                                          struct cod_error *err)
{
	(void)batch, (void)ret, (void)err;
	return true;
}

STAND_IN(cod_text_file_read);
bool stand_in_cod_text_file_read(const char *path, size_t limit, char **ret_text, struct cod_error *err)
{
	(void)path, (void)limit, (void)ret_text, (void)err;
	fuzz_broken("no cell makes cod read a file", __FILE__, __LINE__);
}

static void check_plan(const struct cod_import_plan *plan)
{
	cod_each (bad, plan->bad_rows)
		fuzz_check(bad->row > 1 && fuzz_is_one_line(bad->problem) && cod_text_is_utf8(bad->problem));

	/* What is stored must open again. */
	cod_each (step, plan->steps) {
		cod_autofree char *text = cod_schema_dump(&cod_user_schema, &step->user);
		cod_auto(cod_user, stored);
		fuzz_check(cod_schema_parse(&cod_user_schema, text, strlen(text), &stored, &(struct cod_error){ 0 }));
		fuzz_check(cod_schema_equal(&cod_user_schema, &stored, &step->user));
	}
}

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	const struct fuzz_piece *file = fuzz_answer("roster");
	cod_cleanup(cod_user_roster_free) struct cod_user_roster roster = { 0 };
	struct cod_error err = { 0 };
	if (!file || !fuzz_explained(cod_user_roster_read(&file->body, &roster, &err), &err))
		return;

	cod_autospec struct cod_spec *spec = cod_spec_new();
	spec->accounting = true;
	cod_users_add(&spec->users, &(struct cod_user){ .name = "grace", .uid = COD_FIRST_UID, .is_admin = true });

	cod_auto(cod_import_plan, first);
	cod_import_plan_make(&roster, &(struct cod_user){ 0 }, spec, &first);
	check_plan(&first);
	const struct cod_user *admin = cod_users_find(&spec->users, "grace");
	fuzz_check(admin->ssh_keys.count == 0 && !admin->expires && !admin->email);
	if (first.bad_rows.count > 0) {
		fuzz_check(spec->users.count == 1);
		return;
	}

	cod_auto(cod_import_plan, second);
	cod_import_plan_make(&roster, &(struct cod_user){ 0 }, spec, &second);
	fuzz_check(second.bad_rows.count == 0 && cod_import_plan_count(&second, COD_IMPORT_KEEP) == second.steps.count);
}
