/* Usage: sim FIRST-SEED COUNT [fixed]. With a count of 1 it tells the history. */
#include "tests/sim/sim.h"

#include <sqlite3.h>

#define ROSTER "file:/roster?vfs=memdb"
#define TICK_MS COD_SECOND
#define STORMY_TICKS 60
#define CALM_TICKS_MAX 3000
#define PASSES_PER_TICK 4

struct sim sim;
static uint64_t passes, jobs, machines, crashes, lost_launches, lost_saves;

/* The linker sends the head's calls to these. NOLINTBEGIN(bugprone-reserved-identifier) */
int64_t __wrap_cod_now_ms(void);
void __wrap_cod_log(const char *format, ...) COD_PRINTF(1);

int64_t __wrap_cod_now_ms(void)
{
	return sim.now;
}

void __wrap_cod_log(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *text = sim.tracing ? cod_vformat(format, arguments) : NULL;
	va_end(arguments);
	trace("head: %s", text ?: "");
}
bool __wrap_cod_sleep(int64_t ms);
bool __wrap_cod_sleep(int64_t ms)
{
	(void)ms;
	return true;
}
/* NOLINTEND(bugprone-reserved-identifier) */

void trace(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *text = sim.tracing ? cod_vformat(format, arguments) : NULL;
	va_end(arguments);
	if (text)
		printf("%8.3f %s\n", (double)(sim.now - COD_HOUR) / 1000, text);
}

int64_t pick(int64_t below)
{
	sim.random = sim.random * 6364136223846793005U + 1442695040888963407U;
	return (int64_t)(sim.random >> 33) % below;
}

bool mishap(int64_t odds)
{
	return !sim.calm && pick(odds) == 0;
}

void expect(bool holds, const char *promise)
{
	if (holds)
		return;
	printf("seed %llu breaks the promise that %s\n", (unsigned long long)sim.seed, promise);
	exit(1);
}

static void start_head(void)
{
	struct cod_error err;
	sim.head = (struct cod_pass_context){ .spec = sim.spec, .own_shape = { 1, 2, 1, 900, 0, "" }, .notify = -1 };
	expect(cod_roster_open(ROSTER, &sim.head.roster, &err), "the roster opens");
	sim.head.instance_cache = cod_instance_cache_new(sim.spec, sim.head.roster, sim.poll_ms);
	sim.head_is_up = true;
}

static void bury_head(void)
{
	sim.head_is_up = false;
	cloud_forget_calls();
	cod_instance_cache_free(cod_take(sim.head.instance_cache));
	cod_roster_close(cod_take(sim.head.roster));
	cod_pass_context_free(&sim.head);
	cod_outcome_free(&sim.outcome);
}

static struct machine *any_machine(void)
{
	struct machine *machine =
		sim.machine_count ? &sim.machines[sim.machine_count - 1 - pick(cod_min((int64_t)sim.machine_count, 8))]
				  : NULL;
	return machine && machine->exists ? machine : NULL;
}

void meanwhile(void)
{
	sim.now++;
	if (mishap(40))
		slurm_submit();
	if (pick(4) == 0)
		slurm_tick();
	struct machine *machine = pick(4) == 0 ? any_machine() : NULL;
	if (machine)
		machine_tick(machine);
	if (sim.head_is_up && mishap(150)) {
		trace("the head crashes");
		sim.head_is_up = false;
		crashes++;
	}
}

static void disturb(struct machine *machine)
{
	switch (pick(5)) {
	case 0: /* removed by hand, or lost */
		machine_shut_down(machine, pick(2));
		machine->exists = false;
		break;
	case 1:
		machine_shut_down(machine, false);
		break;
	case 2:
		machine_boot(machine);
		break;
	default:
		trace("%s is cut off", machine->instance);
		machine->cut_off_until = sim.now + pick(20) * COD_SECOND;
	}
}

static void check_names(void)
{
	for (const struct machine *a = sim.machines; a < sim.machines + sim.machine_count; a++)
		for (const struct machine *b = sim.machines; a->in_contact && b < a; b++)
			expect(!b->in_contact || !cod_equal(a->name, b->name), "no two machines share a name");
}

static void reconcile(void)
{
	for (int i = 0; i < PASSES_PER_TICK && sim.head_is_up; i++) {
		struct cod_outcome outcome;
		cod_pass_run(&sim.head, &outcome);
		cod_outcome_free(&sim.outcome);
		sim.outcome = outcome;
		sim.outcome.pass = (int64_t)++passes;
		sim.now++;
		if (sim.head_is_up)
			cloud_tick();
		if (sim.is_fixed)
			launcher_hear_head();
		if (outcome.settled)
			break;
	}
	sim.had_failed_call &= !sim.outcome.settled;
	if (!sim.head_is_up)
		bury_head();
}

static void tick(void)
{
	sim.now += TICK_MS;
	if (!sim.head.roster && (sim.calm || pick(4) == 0))
		start_head();
	if (mishap(10))
		slurm_submit();
	if (mishap(40)) /* by hand */
		cloud_start_machine();
	struct machine *unlucky = mishap(10) ? any_machine() : NULL;
	if (unlucky)
		disturb(unlucky);
	slurm_admin_acts();
	if (sim.is_fixed)
		launcher_tick();
	for (size_t i = 0; i < sim.machine_count; i++)
		machine_tick(&sim.machines[i]);
	check_names();
	queue_tick();
	slurm_tick();
	if (sim.head.roster)
		reconcile();
}

static bool has_settled(void)
{
	int64_t nodes = 0, taken = 0, existing = 0;
	for (size_t i = 0; i < sim.job_count; i++)
		if (sim.jobs[i].state != DONE)
			return false;
	for (const struct node *node = sim.nodes; node < sim.nodes + NODES_MAX; node++) {
		if (node->exists && (node->is_future || node->unclaimable ||
		                     (node->shown.flags &
		                      (COD_SLURM_NODE_CLOSED | COD_SLURM_NODE_NO_PARTITION | COD_SLURM_NODE_STALE))))
			return false;
		nodes += node->exists;
		taken += node->exists && node->machine && node->machine->in_contact;
	}
	for (size_t i = 0; i < sim.machine_count; i++)
		existing += sim.machines[i].exists;
	if (!sim.outcome.settled || sim.is_paused || !launcher_is_idle())
		return false;
	return nodes == sim.max && taken == sim.min && existing == sim.min;
}

/* The head that has given up after repeated boot failures waits for a person, who runs `cod start`. */
static void heed_status(void)
{
	cod_auto(cod_head_status, status);
	cod_instance_cache_describe(sim.head.instance_cache, &status.groups);
	cod_each (group, status.groups)
		if (group->problem && strstr(group->problem, "cod start"))
			cod_instance_cache_pause(sim.head.instance_cache, false);
}

static struct cod_spec *make_spec(void)
{
	struct cod_spec *spec = cod_spec_new();
	cod_set_text(&spec->provider, "local");
	spec->lease_s = 8;
	spec->boot_timeout_s = 20;

	struct cod_group *group = cod_list_add(&spec->groups);
	cod_group_init(group, GROUP);
	group->idle_timeout_s = 1 + pick(6);
	group->health_interval_s = 1;
	group->nodes = sim.is_fixed ? sim.max : 0;
	group->max_nodes = sim.is_fixed ? 0 : sim.max;
	group->min_nodes = sim.is_fixed ? 0 : sim.min;
	return spec;
}

static void run_history(uint64_t seed, bool is_fixed, bool tracing)
{
	sim = (struct sim){
		.seed = seed, .random = seed * 0x9e3779b97f4a7c15U, .now = COD_HOUR, .tracing = tracing, .calm = true
	};
	sim.max = 1 + pick(5);
	sim.is_fixed = is_fixed;
	sim.has_sickness = seed % 3 == 0;
	sim.min = is_fixed ? sim.max : pick(2) * pick(sim.max + 1);
	sim.poll_ms = pick(2) * COD_SECOND;
	sim.spec = make_spec();
	trace("from %lld to %lld nodes, polling every %lld ms", (long long)sim.min, (long long)sim.max,
	      (long long)sim.poll_ms);
	sqlite3 *disk; /* the roster lasts for as long as this is open */
	sqlite3_open(ROSTER, &disk);

	tick();
	sim.calm = false;
	for (int i = 0; i < STORMY_TICKS; i++)
		tick();
	trace("it is calm");
	sim.calm = true;
	sim.calm_since = sim.now;
	for (int i = 0; i == 0 || !has_settled(); i++) {
		expect(i < CALM_TICKS_MAX, "the cluster settles, with every job done");
		tick();
		if (i % 16 == 0)
			heed_status();
	}
	jobs += sim.job_count;
	machines += sim.machine_count;
	lost_launches += sim.lost_launches;
	lost_saves += sim.lost_saves;
	bury_head();
	sqlite3_close(disk);
	launcher_reset();
	cod_spec_free(sim.spec);
}

int main(int argc, char **argv)
{
	int64_t first, count;
	bool is_fixed = argc == 4 && cod_equal(argv[3], "fixed");
	if (argc != 3 + is_fixed || !cod_parse_integer(argv[1], 0, INT32_MAX, &first) ||
	    !cod_parse_integer(argv[2], 1, INT32_MAX, &count)) {
		fputs("usage: sim FIRST-SEED COUNT [fixed]\n", stderr);
		return COD_EXIT_USAGE;
	}
	sqlite3_config(SQLITE_CONFIG_URI, 1);
	for (int64_t seed = first; seed < first + count; seed++)
		run_history((uint64_t)seed, is_fixed, count == 1);
	printf("%lld histories held: %llu passes, %llu jobs, %llu machines, %llu crashes of the head, %llu lost "
	       "launches, %llu unsaved starts and ends\n",
	       (long long)count, (unsigned long long)passes, (unsigned long long)jobs, (unsigned long long)machines,
	       (unsigned long long)crashes, (unsigned long long)lost_launches, (unsigned long long)lost_saves);
	return 0;
}
