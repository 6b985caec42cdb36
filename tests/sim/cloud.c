/* A scaling group whose calls take time and fail, and whose list lags. */
#include "tests/sim/sim.h"

static struct {
	bool list_wanted;
	bool has_listing; /* on its way to the head */
	struct cod_machines listing;
	int64_t listing_began;

	bool changing, head_awaits;
	int64_t size, due_at;
	struct cod_strings instances;
} calls;

size_t cloud_count_running(void)
{
	size_t count = 0;
	for (size_t i = 0; i < sim.machine_count; i++)
		count += sim.machines[i].exists && sim.machines[i].powered;
	return count;
}

static bool is_taken(const char *address)
{
	for (size_t i = 0; i < sim.machine_count; i++)
		if (sim.machines[i].exists && cod_equal(sim.machines[i].address, address))
			return true;
	return false;
}

void cloud_start_machine(void)
{
	expect(sim.machine_count < MACHINES_MAX, "machines are not started without end");
	struct machine *machine = &sim.machines[sim.machine_count];
	*machine = (struct machine){ .shape = { 1, 2, 1, 1000, 0, "" }, .listed_at = sim.now + pick(3) * sim.poll_ms };
	snprintf(machine->instance, sizeof(machine->instance), "i-%d", (int)sim.machine_count++);
	/* Addresses are used again at once. */
	for (int number = 1; number == 1 || is_taken(machine->address); number++)
		snprintf(machine->address, sizeof(machine->address), "10.0.0.%d", number % 256);
	machine->exists = true;
	if (mishap(12))
		machine->health = pick(2) ? NEVER_JOINS : FAILS_TO_PREPARE;
	machine_boot(machine);
}

void cod_group_calls_list(struct cod_group_calls *unused)
{
	(void)unused;
	calls.list_wanted |= sim.head_is_up;
}

static void begin(int64_t size, const struct cod_strings *instances)
{
	expect(!calls.head_awaits, "a group has one call at a time");
	cod_strings_free(&calls.instances);
	if (instances)
		cod_strings_extend(&calls.instances, cod_strings_argv(instances));
	calls.size = size;
	calls.changing = calls.head_awaits = true;
	calls.due_at = sim.now + pick(3) * sim.poll_ms;
}

void cod_group_calls_grow(struct cod_group_calls *unused, const char *group, int64_t size)
{
	(void)unused, (void)group;
	if (sim.head_is_up)
		begin(size, NULL);
}

void cod_group_calls_remove(struct cod_group_calls *unused, const char *group, const struct cod_strings *instances)
{
	(void)unused, (void)group;
	if (sim.head_is_up)
		begin(0, instances);
}

static bool grow(struct cod_error *err)
{
	while ((int64_t)cloud_count_running() < calls.size) {
		if (mishap(10))
			return cod_fail(err, pick(2) ? COD_ERROR_CAPACITY : COD_ERROR_QUOTA, "there are no more");
		cloud_start_machine();
		expect((int64_t)cloud_count_running() <= sim.max, "the head never grows a group past its maximum");
	}
	return true;
}

bool cloud_is_busy(const struct machine *machine)
{
	const struct node *node = slurm_find(machine->name);
	if (!machine->powered || !machine->in_contact || !node || node->machine != machine)
		return false;
	return node->job && node->job->state == RUNNING && !node->job->is_dead;
}

void cloud_remove(struct machine *machine)
{
	machine_shut_down(machine, pick(2));
	machine->exists = false;
}

static void remove_machines(void)
{
	for (struct machine *machine = sim.machines; machine < sim.machines + sim.machine_count; machine++) {
		if (!machine->exists || !cod_strings_contain(&calls.instances, machine->instance))
			continue;

		expect(!cloud_is_busy(machine), "no busy machine is removed");
		cloud_remove(machine);
	}
}

static bool make_change(struct cod_error *err)
{
	if (mishap(8))
		return cod_fail(err, pick(2) ? COD_ERROR_PERMISSION : COD_ERROR_THROTTLED, "the call is refused");

	if (calls.instances.count > 0)
		remove_machines();
	else if (!grow(err))
		return false;

	if (mishap(10))
		return cod_fail(err, COD_ERROR_TRANSIENT, "the answer is lost");
	return true;
}

static void finish_change(void)
{
	struct cod_error err;
	bool done = make_change(&err);
	trace("the cloud %s: %s", calls.instances.count > 0 ? "removes" : "grows", done ? "done" : err.message);
	if (calls.head_awaits)
		cod_instance_cache_call_ended(sim.head.instance_cache, GROUP, calls.size, done ? NULL : &err);
	calls.changing = calls.head_awaits = false;
}

/* A change that has left the head goes through though the head dies. */
void cloud_forget_calls(void)
{
	calls.head_awaits = calls.list_wanted = false;
	calls.has_listing = false;
	cod_machines_clear(&calls.listing);
	if (calls.changing)
		finish_change();
}

void cloud_list(struct cod_machines *ret)
{
	for (struct machine *machine = sim.machines; machine < sim.machines + sim.machine_count; machine++) {
		if (!machine->exists || sim.now < machine->listed_at)
			continue;

		struct cod_machine listed = {
			.instance = machine->instance,
			.group = (char *)GROUP,
			.address = machine->address,
			.running = machine->powered,
		};
		cod_machines_add(ret, &listed);
	}
}

void cloud_tick(void)
{
	if (calls.list_wanted && !calls.has_listing) {
		calls.list_wanted = false;
		calls.has_listing = true;
		calls.listing_began = sim.now;
		cloud_list(&calls.listing);
	}

	if (calls.changing && sim.now >= calls.due_at)
		finish_change();

	if (calls.has_listing && (sim.poll_ms == 0 || pick(2))) {
		static const struct cod_error throttled = { .kind = COD_ERROR_THROTTLED, .message = "throttled" };
		cod_instance_cache_listed(sim.head.instance_cache, &calls.listing, calls.listing_began,
		                          mishap(10) ? &throttled : NULL);
		calls.has_listing = false;
		cod_machines_clear(&calls.listing);
	}
}
