#include "launcher/ops/preflight.h"

#include "cluster/partition_checks.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "launcher/ops/account_budgets.h"
#include "launcher/ops/bootstrap.h"
#include "launcher/ops/cluster_budget.h"
#include "launcher/ops/reach.h"

#define PROBLEMS_TEXT_MAX 2800

bool cod_check_before_launch(const struct cod_provider *provider, int64_t nodes, struct cod_error *err)
{
	for (const struct cod_check *const *check = provider->checks; *check; check++) {
		if (!(*check)->before_launch)
			continue;

		enum cod_verdict verdict = (*check)->run(nodes, err);
		if (verdict == COD_PROBLEM)
			return false;
		if (verdict == COD_WARNING)
			cod_note("Warning: %s", err->message);
	}
	return true;
}

/* Checks the groups' sizes, which the provider has settled by now, and counts the most nodes that there can be. */
static bool check_sizes(const struct cod_spec *spec, struct cod_preview *preview, int64_t *ret_peak,
                        struct cod_error *err)
{
	struct cod_preview_row *row = preview->machines.items; /* the head's is the first */
	*ret_peak = 0;
	cod_each (group, spec->groups) {
		if (group->is_external)
			continue;
		if (!cod_group_check_sizes(group, err))
			return false;

		row++;
		row->max_count = group->max_nodes;
		*ret_peak += group->max_nodes ?: group->nodes;
	}
	return true;
}

static bool fail_with_problems(const struct cod_preview *preview, struct cod_error *err)
{
	size_t count = cod_findings_count(&preview->checks, COD_PROBLEM);
	cod_error_set(err, preview->refusal, "%s", "");
	if (count > 1)
		cod_error_append(err, "there are %zu problems, so nothing was changed:", count);

	/* Each gets its share of the message, and leaves room for what follows. */
	int share = (int)(PROBLEMS_TEXT_MAX / count);
	cod_each (finding, preview->checks) {
		if (finding->verdict == COD_PROBLEM && count > 1)
			cod_error_append(err, "\n  %s: %.*s", finding->check, share, finding->detail);
		else if (finding->verdict == COD_PROBLEM)
			cod_error_append(err, "%.*s", share, finding->detail);
	}

	cod_autostrings struct cod_strings not_made = { 0 };
	cod_each (finding, preview->checks)
		if (finding->verdict == COD_NOT_CHECKED)
			cod_strings_add_once(&not_made, finding->check);
	if (not_made.count > 0) {
		cod_autofree char *names = cod_strings_join(cod_strings_argv(&not_made), ", ");
		cod_error_append(err, "\nThese could not be checked, or only in part: %s. 'cod doctor' says why.",
		                 names);
	}
	return false;
}

static void warn_of_yielding(const struct cod_spec *spec)
{
	cod_each (group, spec->groups)
		if (group->yields_to_owner && !group->is_external)
			cod_note("Warning: yield-to-owner has no effect on the machines that cod starts for group %s; "
			         "it is "
			         "for existing machines.",
			         group->name);
}

bool cod_check_spec_with_provider(const struct cod_provider *provider, const struct cod_access *access,
                                  struct cod_spec *spec, enum cod_preview_purpose purpose, struct cod_preview *ret,
                                  struct cod_error *err)
{
	cod_each (group, spec->groups)
		if (cod_group_autoscales(group))
			group->nodes = cod_max(group->nodes, group->min_nodes);
	cod_preview_init(ret, spec);
	cod_partitions_warn(spec, &ret->warnings);
	warn_of_yielding(spec);

	if (!provider->check_host_options(spec, &ret->warnings, err))
		return false;
	if (!cod_bootstrap_check_spec(provider, spec, err))
		return false;
	if (!provider->preview(provider, access, spec, purpose, ret, err))
		return false;
	if (provider->can.is_remote && purpose != COD_PREVIEW_UPDATE)
		cod_reach_check_launch(spec, ret);
	if (purpose == COD_PREVIEW_DOCTOR)
		return true;
	if (ret->refusal != COD_ERROR_NONE)
		return fail_with_problems(ret, err);

	if (!cod_cluster_budget_check_prices(provider, spec, err))
		return false;
	if (!cod_account_budgets_check_prices(provider, spec, err))
		return false;

	int64_t peak;
	if (!check_sizes(spec, ret, &peak, err))
		return false;
	return cod_check_before_launch(provider, peak, err);
}

bool cod_provider_of_spec(const struct cod_spec *spec, const struct cod_provider **ret, struct cod_error *err)
{
	if (!cod_provider_find(spec->provider, ret, err))
		return cod_fail_at(err, spec, provider);
	return true;
}

static bool has_hook_everywhere(const struct cod_spec *spec)
{
	cod_each (group, spec->groups)
		if (!group->hook)
			return false;
	return spec->head_hook;
}

/* A script in the image, or a hook on every machine, may bring a client unseen. */
static bool check_lustre_client(const struct cod_spec *spec, const struct cod_image *image, struct cod_error *err)
{
	if (has_hook_everywhere(spec) || spec->user_data.count > 0 || image->recipe.scripts.count > 0)
		return true;
	cod_each (package, image->recipe.packages)
		if (strstr(*package, "lustre"))
			return true;

	cod_each (mount, spec->mounts)
		if (cod_equal(mount->type, "lustre"))
			return cod_fail_usage(
				err,
				"mount %s: image %s has no Lustre client, and Debian has none to offer; install one "
				"with 'cod-image build --script', or with a hook for the head and each group",
				mount->path, image->name);
	return true;
}

/* cod-image shows its own progress, and gives the image's name, or any error, on its standard output. */
static bool run_builder(const struct cod_provider *provider, const struct cod_spec *spec, bool is_fresh,
                        struct cod_image *ret, struct cod_error *err)
{
	cod_autostrings struct cod_strings features = { 0 };
	cod_spec_image_features(spec, &features);

	cod_autofree char *builder = cod_path_beside_program("cod-image");
	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_add(&argv, builder, "provide", provider->name, spec->image);
	cod_strings_extend(&argv, cod_strings_argv(&features));
	if (is_fresh)
		cod_strings_add(&argv, "--fresh");

	int status = -1;
	cod_autofree char *output = NULL;
	struct cod_command command = { .argv = cod_strings_argv(&argv),
		                       .errors = STDERR_FILENO,
		                       .detached = true,
		                       .speaks_for_itself = true,
		                       .timeout_ms = 4 * COD_HOUR,
		                       .exit_status = &status };
	if (!cod_process_run(&command, &output, err))
		return status == COD_EXIT_NO_MIRROR ? cod_fail_as(err, COD_ERROR_UNREACHABLE) : false;

	return cod_image_load(cod_trim(output), ret, err);
}

static bool provide(const struct cod_provider *provider, struct cod_spec *spec, bool is_fresh,
                    struct cod_image_file **ret_file, struct cod_error *err)
{
	if (spec->stock || cod_provider_is_image_id(provider, spec->image))
		return true;

	cod_auto(cod_image, image);
	if (!run_builder(provider, spec, is_fresh, &image, err))
		return false;
	if (!check_lustre_client(spec, &image, err))
		return false;

	cod_set_text(&spec->image, image.name);
	*ret_file = cod_schema_clone(&cod_image_file_schema, cod_image_file(&image, provider->name));
	if (!*ret_file)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "image %s has no file for %s", image.name, provider->name);
	return true;
}

bool cod_image_provide(const struct cod_provider *provider, struct cod_spec *spec, struct cod_image_file **ret_file,
                       struct cod_error *err)
{
	return provide(provider, spec, false, ret_file, err);
}

bool cod_image_provide_fresh(const struct cod_provider *provider, struct cod_spec *spec,
                             struct cod_image_file **ret_file, struct cod_error *err)
{
	return provide(provider, spec, true, ret_file, err);
}
