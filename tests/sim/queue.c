/*
 * slurmctld's queue, and the two ways in which it parts from what runs on the nodes. A reconfigure drops the launches
 * that are on their way. A crash goes back to the last save, which can be 5 s old.
 */
#include "head/roster/activities.h"
#include "head/slurm/controller.h"
#include "head/slurm/partitions.h"
#include "head/slurm/scontrol.h"
#include "tests/sim/sim.h"

#define REQUEUE_DELAY_MS (4 * COD_SECOND)
#define SAVE_MS (5 * COD_SECOND)
#define REGISTRATION_MS (3 * COD_SECOND)
#define HEALING_MS COD_MINUTE

static int64_t id_of(const struct job *job)
{
	return job - sim.jobs + 1;
}

static struct machine *batch_machine(const struct job *job)
{
	each_node(node) if (node->job == job) return node->machine;
	return NULL;
}

void queue_release(struct job *job, bool finished)
{
	if (!job)
		return;
	job->state = finished ? DONE : PENDING;
	job->due_at = sim.now + REQUEUE_DELAY_MS;
	job->is_dead = false;
	job->runner = NULL;
	each_node(node) if (node->job == job)
	{
		node->job = NULL;
		node->shown.busy_at = sim.now;
	}
}

void queue_launch(struct job *job)
{
	/* The head gives up on a node that it cannot hear, and a head that is away cannot wait for any. */
	bool is_overdue = sim.now - sim.recovered_at > COD_PAUSE_MAX_MS;
	expect(!job->runner || !job->runner->in_contact || is_overdue, "no job runs twice at once");

	job->state = RUNNING;
	job->started_at = sim.now;
	job->due_at = sim.now + job->length_ms;
	job->runner = mishap(12) ? NULL : batch_machine(job);
	if (!job->runner) {
		trace("the launch of job %lld is lost", (long long)id_of(job));
		sim.lost_launches++;
	}
}

static void save(void)
{
	memcpy(sim.saved_jobs, sim.jobs, sizeof(sim.jobs));
	sim.saved_job_count = sim.job_count;
	sim.saved_at = sim.now;
	for (size_t i = 0; i < NODES_MAX; i++)
		sim.saved_holders[i] = sim.nodes[i].exists && sim.nodes[i].machine ? sim.nodes[i].job : NULL;
}

/* Whether the nodes that @job had at the last save are still there for it. The model saves nodes at once. */
static bool can_return_to_its_nodes(const struct job *job)
{
	int count = 0;
	each_node(node) count += sim.saved_holders[node - sim.nodes] == job && !node->job && node->machine &&
	                         node->machine->in_contact &&
	                         !(node->shown.flags & (COD_SLURM_NODE_CLOSED | COD_SLURM_NODE_UNTAKEN));
	return count == job->nodes;
}

static void forget_start(struct job *job)
{
	struct machine *runner = job->runner;
	job->is_lost = (size_t)(job - sim.jobs) >= sim.saved_job_count;
	queue_release(job, job->is_lost);
	job->runner = runner;
	job->due_at = sim.now;
	sim.lost_saves++;
}

static void forget_end(struct job *job)
{
	job->state = RUNNING;
	each_node(node) if (sim.saved_holders[node - sim.nodes] == job) node->job = job;
	sim.lost_saves++;
}

static void crash(void)
{
	trace("slurmctld crashes");
	for (size_t i = 0; i < sim.job_count; i++)
		if (sim.jobs[i].state == RUNNING && (i >= sim.saved_job_count || sim.saved_jobs[i].state == PENDING))
			forget_start(&sim.jobs[i]);
	for (size_t i = 0; i < sim.saved_job_count; i++)
		if (sim.jobs[i].state == DONE && sim.saved_jobs[i].state == RUNNING &&
		    can_return_to_its_nodes(&sim.jobs[i]))
			forget_end(&sim.jobs[i]);

	sim.recovered_at = sim.now;
	sim.is_paused = true;
	sim.head.slurm_answered = false;
	save();
}

void queue_tick(void)
{
	if (mishap(40))
		crash();
	if (sim.now - sim.saved_at >= SAVE_MS)
		save();

	/* When a node registers, slurmctld ends the jobs there that it does not hold to be running. */
	for (struct job *job = sim.jobs; job < sim.jobs + sim.job_count; job++) {
		bool registers = job->runner && sim.now - sim.recovered_at >= REGISTRATION_MS &&
		                 sim.now >= job->runner->cut_off_until;
		if (job->state != RUNNING && registers)
			job->runner = NULL;
	}

	for (const struct job *job = sim.jobs; sim.calm && job < sim.jobs + sim.job_count; job++) {
		bool is_stranded = job->state == RUNNING && !job->runner;
		expect(!is_stranded || sim.now - cod_max(job->started_at, sim.calm_since) < HEALING_MS,
		       "no job stays running without a process");
	}
}

void queue_report(const struct machine *machine, const struct cod_member *member)
{
	int64_t ids[JOBS_MAX];
	struct cod_activity activity = { .jobs.items = ids };
	for (const struct job *job = sim.jobs; job < sim.jobs + sim.job_count; job++)
		if (job->runner == machine)
			ids[activity.jobs.count++] = id_of(job);
	cod_activities_note(sim.head.roster, member, &activity, &(struct cod_error){ 0 });
}

bool cod_slurm_read_jobs(struct cod_jobs *ret, struct cod_error *err)
{
	(void)err;
	*ret = (struct cod_jobs){ .items = cod_new(sim.job_count, sizeof(struct cod_job)) };
	for (const struct job *job = sim.jobs; job < sim.jobs + sim.job_count; job++) {
		if (job->state != RUNNING && job->state != CONFIGURING)
			continue;

		struct cod_job *shown = &ret->items[ret->count++];
		*shown = (struct cod_job){ .id = id_of(job),
			                   .leader = id_of(job),
			                   .is_batch = true,
			                   .started_at_s = job->started_at / COD_SECOND,
			                   .state = job->state == RUNNING ? COD_JOB_RUNNING : COD_JOB_CONFIGURING };
		snprintf(shown->name, sizeof(shown->name), "%lld", (long long)shown->id);
		snprintf(shown->batch_node, sizeof(shown->batch_node), "%s",
		         batch_machine(job) ? batch_machine(job)->name : "");
	}
	meanwhile();
	return true;
}

bool cod_slurm_requeue(const char *name, bool *ret_cancelled, struct cod_error *err)
{
	struct job *job = &sim.jobs[strtol(name, NULL, 10) - 1];
	int64_t started_at = job->started_at;
	*ret_cancelled = false;
	expect(job->state != RUNNING || !job->runner, "no job that runs is requeued");
	if (!slurm_call_arrives("requeue", name, err))
		return false;
	if (job->state == RUNNING && job->started_at == started_at)
		queue_release(job, false);
	return true;
}

bool cod_slurm_cancel(const char *name, struct cod_error *err)
{
	expect(false, "no batch job is cancelled");
	return slurm_call_arrives("cancel", name, err);
}

bool cod_slurm_release(const char *name, struct cod_error *err)
{
	expect(false, "no job is released that Slurm does not hold");
	return slurm_call_arrives("release", name, err);
}

bool cod_partitions_observe(struct cod_partitions_state *ret, struct cod_error *err)
{
	(void)err;
	*ret = (struct cod_partitions_state){ .awaits_resume = sim.is_paused };
	cod_each (partition, sim.head.default_memory)
		cod_named_numbers_set(&ret->default_memory, partition->name, partition->value);
	return true;
}

bool cod_partitions_resume(struct cod_error *err)
{
	if (!slurm_call_arrives("resume", "", err))
		return false;
	sim.is_paused = false;
	return true;
}

bool cod_partitions_set_default_memory(const char *name, int64_t mib_per_cpu, struct cod_error *err)
{
	(void)mib_per_cpu;
	return slurm_call_arrives("memory", name, err);
}

int64_t cod_controller_recovered_at_s(void)
{
	return sim.recovered_at / COD_SECOND;
}

bool cod_controller_find_lost_jobs(struct cod_lost_jobs *ret, struct cod_error *err)
{
	(void)err;
	*ret = (struct cod_lost_jobs){ 0 };
	return true;
}
