/* slurmctld, with the traps that 24.11 has. */
#include "head/slurm/node_traits.h"
#include "head/slurm/scontrol.h"
#include "tests/sim/sim.h"

#define RESUME_TIMEOUT_MS (400 * COD_SECOND)

struct node *slurm_find(const char *name)
{
	each_node(node) if (cod_equal(node->shown.name, name)) return node;
	return NULL;
}

static void close_node(struct node *node, unsigned flags, const char *reason)
{
	node->shown.flags = (node->shown.flags & ~COD_SLURM_NODE_BY_SLURM) | flags;
	snprintf(node->shown.reason, sizeof(node->shown.reason), "%s", reason);
	if (flags & COD_SLURM_NODE_DOWN)
		node->unclaimable = false;
	/* Even a drain takes a job off a Slurm node that is powering up. */
	if ((flags & COD_SLURM_NODE_DOWN) || (node->shown.flags & COD_SLURM_NODE_UNTAKEN))
		queue_release(node->job, false);
}

static void rebuild_partition(void)
{
	each_node(node) if (node->has_feature) node->shown.flags &= ~COD_SLURM_NODE_NO_PARTITION;
}

static struct node *add_node(const char *name, const struct cod_shape *shape, unsigned flags)
{
	struct node *node = sim.nodes;
	while (node->exists)
		expect(++node < sim.nodes + NODES_MAX, "Slurm nodes do not pile up");
	*node = (struct node){ .exists = true, .shown = { .shape = *shape, .flags = flags } };
	snprintf(node->shown.name, sizeof(node->shown.name), "%s", name);
	/* One that takes a deleted Slurm node's place is never claimed until it has been down. */
	node->unclaimable = sim.freed_slots > 0;
	sim.freed_slots -= node->unclaimable;
	return node;
}

static bool delete_node(struct node *node)
{
	if (node->job)
		return false;
	node->exists = false;
	sim.freed_slots++;
	return true;
}

void slurm_register(struct machine *machine)
{
	struct node *node = slurm_find(machine->name);
	if (!node) /* slurmd -Z makes a plain Slurm node */
		(node = add_node(machine->name, &machine->shape, 0))->has_feature = true;
	expect(!node->machine || node->machine == machine, "no two machines share a name");
	each_node(other) expect(other == node || !other->machine || other->machine->powered ||
	                                !cod_equal(other->machine->address, machine->address),
	                        "a dead machine's node goes before its address is used again");
	node->machine = machine;
	node->unclaimable = false;
	node->shown.flags &= ~(COD_SLURM_NODE_UNTAKEN | COD_SLURM_NODE_DOWN);
	node->shown.busy_at = sim.now;
}

/* Slurm does not notice by itself. */
void slurm_lose_jobs(const struct machine *machine)
{
	each_node(node) if (node->machine == machine && node->job && node->job->state == RUNNING) node->job->is_dead =
		true;
	for (struct job *job = sim.jobs; job < sim.jobs + sim.job_count; job++)
		if (job->runner == machine)
			job->runner = NULL;
}

static bool is_in_partition(const struct node *node)
{
	return !(node->shown.flags & COD_SLURM_NODE_NO_PARTITION);
}

void slurm_submit(void)
{
	int size = 0, nodes = 1 + (int)pick(sim.max);
	each_node(node) size += is_in_partition(node);
	if (sim.job_count == JOBS_MAX)
		return;
	/* A call that fails can leave a gap until the next pass. */
	expect(size >= nodes || sim.had_failed_call || sim.is_fixed, "no job is rejected for a lack of nodes");
	if (size >= nodes)
		sim.jobs[sim.job_count++] = (struct job){ .nodes = nodes, .length_ms = (1 + pick(8)) * COD_SECOND };
}

static bool is_free(const struct node *node)
{
	return !node->job && !node->is_future && !node->unclaimable && is_in_partition(node) &&
	       !(node->shown.flags & COD_SLURM_NODE_CLOSED);
}

static void place(struct job *job)
{
	int available = 0, wanted = job->nodes;
	each_node(node) available += is_free(node);
	for (int spares = 0; spares <= 1 && available >= job->nodes; spares++) {
		each_node(node) if (wanted > 0 && is_free(node) &&
		                    (spares || !(node->shown.flags & COD_SLURM_NODE_UNTAKEN)))
		{
			wanted--;
			node->job = job;
			job->state = CONFIGURING;
			if (node->shown.flags & COD_SLURM_NODE_POWERED_DOWN) {
				node->shown.flags ^= COD_SLURM_NODE_POWERED_DOWN | COD_SLURM_NODE_POWERING_UP;
				node->powering_up_at = sim.now;
			}
		}
	}
}

static bool answers(const struct node *node)
{
	const struct machine *machine = node->machine;
	return machine && machine->powered && machine->has_slurmd && sim.now >= machine->cut_off_until &&
	       cod_equal(machine->name, node->shown.name);
}

static void advance(struct job *job)
{
	bool all_answer = true;
	each_node(node) all_answer &= node->job != job || answers(node);
	if (job->state == CONFIGURING && all_answer) {
		queue_launch(job);
	} else if (job->state == RUNNING && all_answer && job->runner && !job->is_dead && sim.now >= job->due_at) {
		queue_release(job, true);
	}
}

void slurm_tick(void)
{
	each_node(node)
	{
		if ((node->shown.flags & COD_SLURM_NODE_POWERING_UP) &&
		    sim.now - node->powering_up_at > RESUME_TIMEOUT_MS) {
			close_node(node, COD_SLURM_NODE_DOWN | COD_SLURM_NODE_BY_SLURM, "ResumeTimeout reached");
			node->shown.flags ^= COD_SLURM_NODE_POWERED_DOWN | COD_SLURM_NODE_POWERING_UP;
		}
		/* ReturnToService lifts a DOWN while slurmd answers. */
		if ((node->shown.flags & COD_SLURM_NODE_DOWN) && answers(node) && pick(2))
			node->shown.flags &= ~COD_SLURM_NODE_DOWN;
	}
	for (struct job *job = sim.jobs; job < sim.jobs + sim.job_count; job++) {
		if (job->state == PENDING && sim.now >= job->due_at && !sim.is_paused)
			place(job);
		if (job->state == CONFIGURING || job->state == RUNNING)
			advance(job);
	}
}

/*
 * Once it is calm, the admin lifts their drains, but not from a machine that is about to be taken away. Nothing
 * replaces a fixed group's machine that Slurm has drained, so there they lift those drains too.
 */
static bool admin_lifts_drain(const struct node *node)
{
	if (!sim.calm || !launcher_is_idle() || (node->machine && node->machine->has_notice))
		return false;

	bool is_by_slurm = (node->shown.flags & COD_SLURM_NODE_CLOSED) && (node->shown.flags & COD_SLURM_NODE_BY_SLURM);
	return cod_slurm_node_closed_by_admin(&node->shown) || (sim.is_fixed && is_by_slurm);
}

void slurm_admin_acts(void)
{
	each_node(node)
	{
		if (admin_lifts_drain(node)) {
			node->shown.flags &= ~COD_SLURM_NODE_CLOSED;
		} else if (node->machine && !(node->shown.flags & COD_SLURM_NODE_CLOSED) && mishap(100)) {
			bool by_slurm = pick(2);
			trace("%s drains %s", by_slurm ? "Slurm" : "an admin", node->shown.name);
			close_node(node, COD_SLURM_NODE_DRAIN | (by_slurm ? COD_SLURM_NODE_BY_SLURM : 0), "bad fan");
		}
	}
}

/* A call can fail before or after it takes effect, and the head can die around it. */
bool slurm_call_arrives(const char *what, const char *names, struct cod_error *err)
{
	meanwhile();
	bool arrives = sim.head_is_up && !mishap(60);
	trace("scontrol %s %s%s", what, names, arrives ? "" : " (lost)");
	sim.had_failed_call |= !arrives;
	return arrives || cod_fail(err, COD_ERROR_FAILED, "the call was lost");
}

static bool answer_arrives(bool done, struct cod_error *err)
{
	return (done && !mishap(60)) || cod_fail(err, COD_ERROR_FAILED, "scontrol failed");
}

bool cod_slurm_is_listening(void)
{
	return true;
}

bool cod_slurm_read_nodes(struct cod_view *ret, struct cod_error *err)
{
	(void)err;
	*ret = (struct cod_view){ .items = cod_new(NODES_MAX, sizeof(struct cod_slurm_node)) };
	each_node(node)
	{
		ret->items[ret->count] = node->shown;
		ret->items[ret->count++].flags |= node->job ? COD_SLURM_NODE_BUSY | COD_SLURM_NODE_ALLOCATED : 0;
	}
	cod_view_sort(ret);
	meanwhile();
	return true;
}

/* A change of the group's GRES is one of the reasons for which the head is started again. */
bool cod_node_traits_follow(const struct cod_spec *spec, const struct cod_members *members, struct cod_view *view,
                            struct cod_error *err)
{
	(void)spec, (void)members, (void)err;
	if (!mishap(3))
		return true;

	trace("the group's GRES have changed");
	each_node(node) if (!node->is_future) node->shown.flags |= COD_SLURM_NODE_STALE;
	cod_each (shown, *view)
		if (!cod_after(shown->name, COD_STAND_IN_PREFIX))
			shown->flags |= COD_SLURM_NODE_STALE;
	return true;
}

bool cod_slurm_read_named_nodes(struct cod_strings *names, struct cod_error *err)
{
	(void)names, (void)err;
	return true;
}

bool cod_slurm_create(const char *names, enum cod_slurm_node_kind kind, const struct cod_group *group,
                      const struct cod_shape *shape, struct cod_error *err)
{
	if (!slurm_call_arrives("create", names, err))
		return false;
	cod_autofree char *copy = cod_copy(names);
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		/* Creating a name that exists deletes its Slurm node, and ends the call. */
		struct node *node = slurm_find(name);
		expect(!node || !(node->shown.flags & COD_SLURM_NODE_CLOUD), "a node that exists is never created");
		if (node) {
			delete_node(node);
			return answer_arrives(false, err);
		}
		bool is_future = kind == COD_STAND_IN;
		node = add_node(name, shape,
		                COD_SLURM_NODE_NO_PARTITION |
		                        (is_future ? 0 : COD_SLURM_NODE_CLOUD | COD_SLURM_NODE_POWERED_DOWN));
		node->is_future = is_future;
		node->has_feature = group && kind != COD_UNOPENED;
	}
	rebuild_partition();
	return answer_arrives(true, err);
}

static bool change_each(const char *what, const char *names, const char *reason, struct cod_error *err)
{
	if (!slurm_call_arrives(what, names, err))
		return false;
	cod_autofree char *copy = cod_copy(names), *marked = cod_format(COD_REASON_MARK "%s", reason ?: "");
	bool done = true;
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		struct node *node = slurm_find(name);
		if (!node)
			return answer_arrives(false, err);
		if (cod_equal(what, "delete"))
			done &= delete_node(node);
		else if (cod_equal(what, "evict"))
			queue_release(node->job, false);
		else if (reason)
			close_node(node, cod_equal(what, "DOWN") ? COD_SLURM_NODE_DOWN : COD_SLURM_NODE_DRAIN, marked);
		else
			node->shown.flags &=
				cod_equal(what, "UNDRAIN") ? ~COD_SLURM_NODE_DRAIN : ~COD_SLURM_NODE_CLOSED;
		node->has_feature |= cod_equal(what, "RESUME");
	}
	return answer_arrives(done, err);
}

bool cod_slurm_delete(const char *names, struct cod_error *err)
{
	bool done = change_each("delete", names, NULL, err);
	rebuild_partition();
	return done;
}

bool cod_slurm_set_state(const char *names, const char *state, const char *reason, struct cod_error *err)
{
	return change_each(state, names, reason, err);
}

bool cod_slurm_undrain(const char *names, struct cod_error *err)
{
	return change_each("UNDRAIN", names, NULL, err);
}

bool cod_slurm_park(const char *names, const char *reason, struct cod_error *err)
{
	return change_each("DOWN", names, reason, err);
}

bool cod_slurm_open(const char *names, const struct cod_group *group, struct cod_error *err)
{
	if (!change_each("DOWN", names, "new", err) || !change_each("RESUME", names, NULL, err) ||
	    !slurm_call_arrives("partition", group->name, err))
		return false;
	rebuild_partition();
	return answer_arrives(true, err);
}

bool cod_slurm_evict(const char *names, struct cod_error *err)
{
	return change_each("evict", names, NULL, err);
}
