/* slurmctld, with the traps that 24.11 has. */
#include "head/slurm/scontrol.h"
#include "tests/sim/sim.h"

#define RESUME_TIMEOUT_MS (400 * COD_SECOND)

struct record *slurm_find(const char *name)
{
	each_record (record)
		if (cod_equal(record->shown.name, name))
			return record;
	return NULL;
}

static void close_record(struct record *record, unsigned flags, const char *reason)
{
	record->shown.flags = (record->shown.flags & ~COD_SLURM_NODE_BY_SLURM) | flags;
	snprintf(record->shown.reason, sizeof(record->shown.reason), "%s", reason);
	if (flags & COD_SLURM_NODE_DOWN)
		record->unclaimable = false;
	/* Even a drain takes a job off a record that is powering up. */
	if ((flags & COD_SLURM_NODE_DOWN) || (record->shown.flags & COD_SLURM_NODE_UNTAKEN))
		queue_release(record->job, false);
}

static void rebuild_partition(void)
{
	each_record (record)
		if (record->has_feature)
			record->shown.flags &= ~COD_SLURM_NODE_NO_PARTITION;
}

static struct record *add_record(const char *name, const struct cod_shape *shape, unsigned flags)
{
	struct record *record = sim.records;
	while (record->exists)
		expect(++record < sim.records + RECORDS_MAX, "records do not pile up");
	*record = (struct record){ .exists = true, .shown = { .shape = *shape, .flags = flags } };
	snprintf(record->shown.name, sizeof(record->shown.name), "%s", name);
	/* One that takes a deleted record's place is never claimed until it has been down. */
	record->unclaimable = sim.freed_slots > 0;
	sim.freed_slots -= record->unclaimable;
	return record;
}

static bool delete_record(struct record *record)
{
	if (record->job)
		return false;
	record->exists = false;
	sim.freed_slots++;
	return true;
}

void slurm_register(struct machine *machine)
{
	struct record *record = slurm_find(machine->name);
	if (!record) /* slurmd -Z makes a plain record */
		(record = add_record(machine->name, &machine->shape, 0))->has_feature = true;
	expect(!record->machine || record->machine == machine, "no two machines share a name");
	each_record (other)
		expect(other == record || !other->machine || other->machine->powered ||
		               !cod_equal(other->machine->address, machine->address),
		       "a dead machine's record goes before its address is used again");
	record->machine = machine;
	record->unclaimable = false;
	record->shown.flags &= ~(COD_SLURM_NODE_UNTAKEN | COD_SLURM_NODE_DOWN);
	record->shown.busy_at = sim.now;
}

/* Slurm does not notice by itself. */
void slurm_lose_jobs(const struct machine *machine)
{
	each_record (record)
		if (record->machine == machine && record->job && record->job->state == RUNNING)
			record->job->is_dead = true;
	for (struct job *job = sim.jobs; job < sim.jobs + sim.job_count; job++)
		if (job->runner == machine)
			job->runner = NULL;
}

static bool is_in_partition(const struct record *record)
{
	return !(record->shown.flags & COD_SLURM_NODE_NO_PARTITION);
}

void slurm_submit(void)
{
	int size = 0, nodes = 1 + (int)pick(sim.max);
	each_record (record)
		size += is_in_partition(record);
	if (sim.job_count == JOBS_MAX)
		return;
	/* A call that fails can leave a gap until the next pass. */
	expect(size >= nodes || sim.had_failed_call, "no job is rejected for a lack of records");
	if (size >= nodes)
		sim.jobs[sim.job_count++] = (struct job){ .nodes = nodes, .length_ms = (1 + pick(8)) * COD_SECOND };
}

static bool is_free(const struct record *record)
{
	return !record->job && !record->is_future && !record->unclaimable && is_in_partition(record) &&
	       !(record->shown.flags & COD_SLURM_NODE_CLOSED);
}

static void place(struct job *job)
{
	int available = 0, wanted = job->nodes;
	each_record (record)
		available += is_free(record);
	for (int spares = 0; spares <= 1 && available >= job->nodes; spares++) {
		each_record (record)
			if (wanted > 0 && is_free(record) && (spares || !(record->shown.flags & COD_SLURM_NODE_UNTAKEN))) {
				wanted--;
				record->job = job;
				job->state = CONFIGURING;
				if (record->shown.flags & COD_SLURM_NODE_POWERED_DOWN) {
					record->shown.flags ^= COD_SLURM_NODE_POWERED_DOWN | COD_SLURM_NODE_POWERING_UP;
					record->powering_up_at = sim.now;
				}
			}
	}
}

static bool answers(const struct record *record)
{
	const struct machine *machine = record->machine;
	return machine && machine->powered && machine->has_slurmd && sim.now >= machine->cut_off_until &&
	       cod_equal(machine->name, record->shown.name);
}

static void advance(struct job *job)
{
	bool all_answer = true;
	each_record (record)
		all_answer &= record->job != job || answers(record);
	if (job->state == CONFIGURING && all_answer) {
		queue_launch(job);
	} else if (job->state == RUNNING && all_answer && job->runner && !job->is_dead && sim.now >= job->due_at) {
		queue_release(job, true);
	}
}

void slurm_tick(void)
{
	each_record (record) {
		if ((record->shown.flags & COD_SLURM_NODE_POWERING_UP) &&
		    sim.now - record->powering_up_at > RESUME_TIMEOUT_MS) {
			close_record(record, COD_SLURM_NODE_DOWN | COD_SLURM_NODE_BY_SLURM, "ResumeTimeout reached");
			record->shown.flags ^= COD_SLURM_NODE_POWERED_DOWN | COD_SLURM_NODE_POWERING_UP;
		}
		/* ReturnToService lifts a DOWN while slurmd answers. */
		if ((record->shown.flags & COD_SLURM_NODE_DOWN) && answers(record) && pick(2))
			record->shown.flags &= ~COD_SLURM_NODE_DOWN;
	}
	for (struct job *job = sim.jobs; job < sim.jobs + sim.job_count; job++) {
		if (job->state == PENDING && sim.now >= job->due_at && !sim.is_paused)
			place(job);
		if (job->state == CONFIGURING || job->state == RUNNING)
			advance(job);
	}
}

/* Once it is calm, the admin lifts their drains, but not from a machine that its cloud is taking back. */
void slurm_admin_acts(void)
{
	each_record (record) {
		if (sim.calm && cod_record_closed_by_admin(&record->shown) &&
		    !(record->machine && record->machine->has_notice)) {
			record->shown.flags &= ~COD_SLURM_NODE_CLOSED;
		} else if (record->machine && !(record->shown.flags & COD_SLURM_NODE_CLOSED) && mishap(100)) {
			bool by_slurm = pick(2);
			trace("%s drains %s", by_slurm ? "Slurm" : "an admin", record->shown.name);
			close_record(record, COD_SLURM_NODE_DRAIN | (by_slurm ? COD_SLURM_NODE_BY_SLURM : 0), "bad fan");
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
	*ret = (struct cod_view){ .records = cod_new(RECORDS_MAX, sizeof(struct cod_slurm_node)) };
	each_record (record) {
		ret->records[ret->count] = record->shown;
		ret->records[ret->count++].flags |= record->job ? COD_SLURM_NODE_BUSY | COD_SLURM_NODE_ALLOCATED : 0;
	}
	cod_view_sort(ret);
	meanwhile();
	return true;
}

bool cod_slurm_read_named_nodes(json_t **ret_names, struct cod_error *err)
{
	(void)err;
	*ret_names = json_array();
	return true;
}

bool cod_slurm_create(const char *names, enum cod_record_kind kind, const json_t *group, const struct cod_shape *shape,
                      struct cod_error *err)
{
	if (!slurm_call_arrives("create", names, err))
		return false;
	cod_autofree char *copy = cod_copy(names);
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		/* Creating a name that exists deletes its record, and ends the call. */
		struct record *record = slurm_find(name);
		expect(!record || !(record->shown.flags & COD_SLURM_NODE_CLOUD), "a record that exists is never created");
		if (record) {
			delete_record(record);
			return answer_arrives(false, err);
		}
		bool is_future = kind == COD_STAND_IN;
		record = add_record(name, shape,
		                    COD_SLURM_NODE_NO_PARTITION |
		                            (is_future ? 0 : COD_SLURM_NODE_CLOUD | COD_SLURM_NODE_POWERED_DOWN));
		record->is_future = is_future;
		record->has_feature = group && kind != COD_UNOPENED;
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
		struct record *record = slurm_find(name);
		if (!record)
			return answer_arrives(false, err);
		if (cod_equal(what, "delete"))
			done &= delete_record(record);
		else if (cod_equal(what, "evict"))
			queue_release(record->job, false);
		else if (reason)
			close_record(record, cod_equal(what, "DOWN") ? COD_SLURM_NODE_DOWN : COD_SLURM_NODE_DRAIN, marked);
		else
			record->shown.flags &= cod_equal(what, "UNDRAIN") ? ~COD_SLURM_NODE_DRAIN : ~COD_SLURM_NODE_CLOSED;
		record->has_feature |= cod_equal(what, "RESUME");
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

bool cod_slurm_park(const char *names, const char *reason, struct cod_error *err)
{
	return change_each("DOWN", names, reason, err);
}

bool cod_slurm_open(const char *names, const json_t *settings, struct cod_error *err)
{
	if (!change_each("DOWN", names, "new", err) || !change_each("RESUME", names, NULL, err) ||
	    !slurm_call_arrives("partition", cod_json_text(settings, "name"), err))
		return false;
	rebuild_partition();
	return answer_arrives(true, err);
}

bool cod_slurm_evict(const char *names, struct cod_error *err)
{
	return change_each("evict", names, NULL, err);
}
