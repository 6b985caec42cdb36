#include "launcher/cli/cmd_user_import.h"

#include "common/progress.h"
#include "launcher/cli/commands.h"
#include "launcher/ops/sheet.h"
#include "launcher/ops/user_change.h"
#include "launcher/ops/user_import.h"

/* It is read from its descriptor, as /dev/stdin cannot be opened for a socket or for another user's pipe. */
static bool read_standard_input(struct cod_bytes *ret, struct cod_error *err)
{
	cod_bytes_append(ret, "", 0);
	char block[64 * COD_KIB];
	for (size_t size; ret->size <= COD_SHEET_SIZE_MAX && (size = fread(block, 1, sizeof(block), stdin)) > 0;)
		cod_bytes_append(ret, block, size);
	if (ferror(stdin))
		return cod_fail_errno(err, "cannot read the standard input: %m");
	return true;
}

static bool read_roster(const char *path, struct cod_user_roster *ret, struct cod_error *err)
{
	bool is_piped = cod_equal(path, "-");
	cod_cleanup(cod_bytes_free) struct cod_bytes file = { 0 };
	bool was_read =
		is_piped ? read_standard_input(&file, err) : cod_file_read(path, COD_SHEET_SIZE_MAX, &file, err);
	if (!was_read)
		return cod_fail_as(err, COD_ERROR_USAGE);

	if (!cod_user_roster_read(&file, ret, err))
		return cod_fail_within(err, "%s", is_piped ? "the standard input" : path);
	return true;
}

static void print_steps(const struct cod_import_plan *plan)
{
	cod_autotable(table, "row", "plan", "user", "keys", "account", "projects", "expires", "email", "full-name");
	cod_each (step, plan->steps) {
		if (step->action == COD_IMPORT_KEEP)
			continue;

		const struct cod_user *user = &step->user;
		cod_autofree char *changes = cod_strings_join(cod_strings_argv(&step->changes), ",");
		cod_table_add_number(&table, step->row);
		cod_table_addf(&table, "%s%s%s", cod_import_action_names[step->action], *changes ? " " : "", changes);
		cod_table_add(&table, user->name);
		cod_table_add_number(&table, (int64_t)user->ssh_keys.count);
		cod_table_add_list(&table, &user->accounts);
		cod_table_add_list(&table, &user->projects);
		cod_table_add(&table, user->expires);
		cod_table_add(&table, user->email);
		cod_table_add(&table, user->full_name);
	}
	cod_table_print(&table);
	fflush(stdout);
}

static void print_remarks(const struct cod_import_plan *plan)
{
	cod_autofree char *columns = cod_user_names_text(&plan->ignored_columns);
	if (plan->ignored_columns.count > 0)
		cod_note("These columns are ignored: %s.", columns);
	cod_each (note, plan->notes)
		cod_note("%s", *note);
	cod_each (bad, plan->bad_rows)
		cod_note("row %lld: %s", (long long)bad->row, bad->problem);
}

static void print_plan(const struct cod_import_plan *plan)
{
	if (plan->bad_rows.count == 0 && cod_import_plan_count(plan, COD_IMPORT_KEEP) < plan->steps.count)
		print_steps(plan);
	print_remarks(plan);
}

static void print_summary(const struct cod_import_plan *plan, bool is_dry_run)
{
	size_t kept = cod_import_plan_count(plan, COD_IMPORT_KEEP);
	size_t changed = cod_import_plan_count(plan, COD_IMPORT_CHANGE);
	size_t added = plan->steps.count - kept - changed;
	const char *plural = cod_plural((int64_t)added);
	if (kept == plan->steps.count)
		printf("The cluster already has the roster's %zu user%s, so there is nothing to change.\n", kept,
		       cod_plural((int64_t)kept));
	else if (is_dry_run)
		printf("This would add %zu user%s, change %zu and leave %zu unchanged.\n", added, plural, changed,
		       kept);
	else
		printf("Added %zu user%s, changed %zu and left %zu unchanged.\n", added, plural, changed, kept);
}

bool cod_command_import_users(const struct cod_arguments *arguments, const char *cluster, const char *path,
                              struct cod_error *err)
{
	cod_cleanup(cod_user_roster_free) struct cod_user_roster roster = { 0 };
	if (!read_roster(path, &roster, err))
		return false;

	bool as_json = cod_flag_given(arguments, "json");
	struct cod_import_request request = {
		.target.name = cluster,
		.roster = &roster,
		.settings = arguments->flags,
		.is_dry_run = cod_flag_given(arguments, "dry-run"),
		.asker = cod_command_asker(arguments),
		.show = as_json ? print_remarks : print_plan,
	};
	cod_auto(cod_import_plan, plan);
	bool is_done = cod_import_users(&request, &plan, err);
	if (as_json && (is_done || plan.bad_rows.count > 0))
		cod_schema_print(&cod_import_plan_schema, &plan);
	else if (is_done)
		print_summary(&plan, request.is_dry_run);
	return is_done;
}
