/* What Slurm's commands print, as the reconciler's passes read it and act on it. */
#include "cluster/slurm_version.h"
#include "cluster/spec.h"
#include "common/net.h"
#include "head/pass.h"
#include "head/slurm/job_counts.h"
#include "head/slurm/scontrol.h"
#include "head/slurm/store.h"
#include "tests/fuzz/fuzz.h"

#define PASSES 3

static const char spec_text[] = "{\"name\": \"lab\", \"groups\": [{\"name\": \"cpu\"},"
				"{\"name\": \"gpu\", \"max-nodes\": 3, \"gres\": [\"gpu:2\"]}]}";

static const struct cod_member members[] = {
	{ "i-1", .group = "cpu", .address = "10.0.0.1", .shape = { 1, 2, 2, 4000, 0, "" }, .phase = COD_PHASE_RUNNING },
	{ "i-2", .group = "cpu", .address = "10.0.0.2", .shape = { 1, 2, 2, 4000, 0, "" },
	  .state = COD_MEMBER_INTERRUPTED },
	{ "i-3", .group = "cpu", .address = "10.0.0.3", .shape = { 1, 2, 2, 4000, 0, "" },
	  .state = COD_MEMBER_RETIRING },
	{ "i-4", .group = "gpu", .address = "10.0.0.4", .shape = { 2, 4, 1, 8000, 2, "" },
	  .phase = COD_PHASE_PREPARED },
	{ "i-5", "desk", "cpu", "10.0.0.5", .shape = { 1, 1, 1, 900, 0, "" }, .state = COD_MEMBER_OFF,
	  .existing = true },
};

STAND_IN(cod_net_port_is_open);
bool stand_in_cod_net_port_is_open(uint16_t port)
{
	return port == COD_SLURMCTLD_PORT;
}

STAND_IN(cod_slurm_store_lock);
bool stand_in_cod_slurm_store_lock(int *ret_lock, struct cod_error *err)
{
	(void)err;
	*ret_lock = -1;
	return true;
}

STAND_IN(cod_slurm_store_load);
bool stand_in_cod_slurm_store_load(const char *name, const struct cod_schema *schema, void *ret, struct cod_error *err)
{
	(void)name;
	static const char stored[] = "{\"version\": 1, \"may_have_unsaved_jobs\": false, \"recovered_at_s\": 1}";
	fuzz_check(cod_schema_parse(schema, stored, strlen(stored), ret, err));
	return true;
}

STAND_IN(cod_slurm_store_save);
bool stand_in_cod_slurm_store_save(const char *name, const struct cod_schema *schema, const void *document,
                                   struct cod_error *err)
{
	(void)name, (void)schema, (void)document, (void)err;
	return true;
}

/* Whatever scontrol says, each line of the included file is one partition's, and cannot swallow the next. */
STAND_IN(cod_slurm_store_put_conf);
bool stand_in_cod_slurm_store_put_conf(const char *name, const char *text, struct cod_error *err)
{
	(void)name, (void)err;
	cod_autofree char *copy = cod_copy(text);
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		if (*line && *line != '#')
			fuzz_check((cod_after(line, "PartitionName=") || cod_after(line, "ReconfigFlags=")) &&
			           !strpbrk(line, "\"#\\"));
	return true;
}

STAND_IN(cod_group_calls_list);
void stand_in_cod_group_calls_list(struct cod_group_calls *calls)
{
	(void)calls;
}

STAND_IN(cod_group_calls_grow);
void stand_in_cod_group_calls_grow(struct cod_group_calls *calls, const char *group, int64_t size)
{
	(void)calls;
	fuzz_check(cod_equal(group, "gpu") && size >= 0 && size <= 3);
}

STAND_IN(cod_group_calls_remove);
void stand_in_cod_group_calls_remove(struct cod_group_calls *calls, const char *group,
                                     const struct cod_strings *instances)
{
	(void)calls;
	fuzz_check(cod_equal(group, "gpu") && instances->count == 1);
}

static void enrol(struct cod_roster *roster)
{
	struct cod_error err;
	for (const struct cod_member *model = members; model < members + COD_COUNT(members); model++) {
		struct cod_member member = *model;
		fuzz_check(cod_roster_join(roster, &member, "", &err) &&
		           cod_roster_heard(roster, &member, model->phase, &(struct cod_node_report){ 0 }, &err) &&
		           cod_roster_set_state(roster, &member, model->state, &err));
	}
}

static void check_view(const struct cod_view *view)
{
	for (const struct cod_slurm_node *node = view->items; node && node < view->items + view->count; node++)
		fuzz_check(cod_view_find(view, node->name) && !strpbrk(node->name, " \n") &&
		           cod_shape_cpus(&node->shape) >= 0 && node->shape.memory_mib >= 0 && node->shape.gpus >= 0);
}

static void reconcile(const struct cod_spec *spec)
{
	cod_cleanup(cod_roster_closep) struct cod_roster *roster = NULL;
	fuzz_check(cod_roster_open(":memory:", &roster, &(struct cod_error){ 0 }));
	enrol(roster);
	cod_cleanup(cod_instance_cache_freep) struct cod_instance_cache *cache =
		cod_instance_cache_new(spec, roster, COD_SECOND);
	struct cod_machine machine = { .instance = (char *)"i-4",
		                       .group = (char *)"gpu",
		                       .address = (char *)"10.0.0.4" };
	struct cod_machines listed = { &machine, 1 };
	struct cod_pass_context context = { spec, roster, cache, .own_shape = { 1, 2, 1, 2000, 0, "" }, .notify = -1 };
	for (int pass = 0; pass < PASSES; pass++) {
		cod_cleanup(cod_outcome_free) struct cod_outcome outcome = { 0 };
		cod_instance_cache_listed(cache, &listed, cod_now_ms(), NULL);
		cod_pass_run(&context, &outcome);
		check_view(&outcome.view);
		fuzz_pass_time(pass * 6 * COD_MINUTE);
	}
	cod_pass_context_free(&context);
}

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	static struct cod_spec spec;
	struct cod_error err = { 0 };
	if (!spec.name)
		fuzz_check(cod_schema_parse(&cod_spec_schema, spec_text, strlen(spec_text), &spec, &err));
	reconcile(&spec);

	cod_cleanup(cod_job_counts_free) struct cod_job_counts counts = { 0 };
	fuzz_explained(cod_job_counts_read(&counts, &err), &err);
	cod_each (count, counts)
		fuzz_check(count->jobs > 0 && count->cpus >= 0 && count->gpus >= 0);

	cod_autostrings struct cod_strings names = { 0 };
	cod_autofree char *version = NULL;
	fuzz_explained(cod_slurm_expand("gpu-[1-3]", &names, &err), &err);
	fuzz_explained(cod_slurm_notify_jobs("stopping", &err), &err);
	if (fuzz_explained(cod_slurm_version_here(&version, &err), &err))
		fuzz_check(cod_slurm_version_serves(version, version, &err));
}
