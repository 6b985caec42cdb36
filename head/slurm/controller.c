#include "head/slurm/controller.h"

#include "common/clock.h"
#include "common/log.h"
#include "head/slurm/given.h"
#include "head/slurm/gpu_sockets.h"
#include "head/slurm/home_job_ids.h"
#include "head/slurm/partitions.h"
#include "head/slurm/saved_state.h"
#include "head/slurm/scontrol.h"
#include "head/slurm/store.h"

#include <time.h>

#define DOCUMENT "controller.json"
#define SLURM_MAX_JOB_ID 67043328 /* the default of MaxJobId */
#define LOST_JOBS_SHOWN_S (7 * 24 * (int64_t)3600)
#define LOST_JOBS_MAX 20000

/* Several times what slurmctld can give out between two saves. A run that was shorter than that leaves a smaller gap.
 */
#define UNSAVED_IDS_MAX 10000
#define IDS_PER_MS 2

struct controller {
	int lock;
	json_t *document;
	json_t *suspects; /* jobs that had a script, and may not have been saved */
	json_t *lost;

	int64_t first_job_id, max_job_id;
	bool may_have_unsaved_jobs;         /* it has been started, and has not ended in good order since */
	int64_t started_at_ms, ended_at_ms; /* since 1970; the second is 0 unless its end was seen */
	int64_t recovered_at_s;
};

#define AUTO_CONTROLLER(name) cod_cleanup(controller_close) struct controller name = { .lock = -1 }

static void controller_close(struct controller *self)
{
	cod_closep(&self->lock);
	json_decref(cod_take(self->document));
}

static json_t *array_at(json_t *parent, const char *key)
{
	if (!json_is_array(json_object_get(parent, key)))
		json_object_set_new(parent, key, json_array());
	return json_object_get(parent, key);
}

static bool controller_read(struct controller *self, struct cod_error *err)
{
	if (!cod_slurm_store_load(DOCUMENT, &self->document, err))
		return false;

	self->suspects = array_at(self->document, "suspects");
	self->lost = array_at(self->document, "lost");
	self->first_job_id = cod_json_integer(self->document, "first_job_id") ?: 1;
	self->max_job_id = cod_json_integer(self->document, "max_job_id") ?: SLURM_MAX_JOB_ID;
	self->started_at_ms = cod_json_integer(self->document, "started_at_ms");
	self->ended_at_ms = cod_json_integer(self->document, "ended_at_ms");
	self->recovered_at_s = cod_json_integer(self->document, "recovered_at_s");

	/* With a queue but no word of how it was left, the safe reading is a crash. */
	const json_t *flag = json_object_get(self->document, "may_have_unsaved_jobs");
	self->may_have_unsaved_jobs = flag ? json_is_true(flag) : cod_saved_next_job_id() > 0;
	return true;
}

static bool controller_open(struct controller *self, struct cod_error *err)
{
	return cod_slurm_store_lock(&self->lock, err) && controller_read(self, err);
}

static char *render(int64_t first_job_id)
{
	return cod_format("# Written by cod-head, so that no job id is given twice.\nFirstJobId=%lld\n",
	                  (long long)first_job_id);
}

static bool controller_save(struct controller *self, struct cod_error *err)
{
	cod_json_set_integer(self->document, "first_job_id", self->first_job_id);
	cod_json_set_integer(self->document, "max_job_id", self->max_job_id);
	cod_json_set_integer(self->document, "started_at_ms", self->started_at_ms);
	cod_json_set_integer(self->document, "ended_at_ms", self->ended_at_ms);
	cod_json_set_integer(self->document, "recovered_at_s", self->recovered_at_s);
	json_object_set_new(self->document, "may_have_unsaved_jobs", json_boolean(self->may_have_unsaved_jobs));

	cod_autofree char *text = render(self->first_job_id);
	return cod_slurm_store_save(DOCUMENT, self->document, err) &&
	       cod_slurm_store_put_conf(COD_JOB_IDS_CONF, text, err);
}

/* At MaxJobId Slurm itself goes back to the first id, and it would not start with one beyond that. */
static void raise_first_job_id(struct controller *self, int64_t id)
{
	self->first_job_id = cod_max(self->first_job_id, id);
	if (self->first_job_id >= self->max_job_id)
		self->first_job_id = 1;
}

static int64_t given_number(const json_t *spec, const char *key, int64_t fallback)
{
	int64_t number;
	return cod_parse_integer(cod_slurm_given_setting(spec, key) ?: "", 1, UINT32_MAX, &number) ? number : fallback;
}

char *cod_controller_first_conf(const json_t *spec)
{
	return render(given_number(spec, "FirstJobId", 1));
}

/* It is new, or has lost its state. */
static bool lacks_history(const struct controller *self)
{
	bool awaits_first_start = json_object_get(self->document, "first_job_id") && self->started_at_ms == 0;
	return !awaits_first_start && cod_saved_next_job_id() == 0;
}

bool cod_controller_configure(const json_t *spec, struct cod_error *err)
{
	AUTO_CONTROLLER(self);
	if (!controller_open(&self, err))
		return false;

	self.max_job_id = given_number(spec, "MaxJobId", SLURM_MAX_JOB_ID);
	raise_first_job_id(&self, given_number(spec, "FirstJobId", 1));
	if (lacks_history(&self) && !cod_slurm_is_listening())
		raise_first_job_id(&self, cod_home_first_job_id(spec));
	return controller_save(&self, err);
}

bool cod_controller_mark_home(struct cod_error *err)
{
	AUTO_CONTROLLER(self);
	if (!controller_read(&self, err))
		return false;
	return cod_home_reserve_job_ids(cod_max(self.first_job_id, cod_saved_next_job_id()), err);
}

static int64_t count_unsaved_ids(const struct controller *self)
{
	int64_t run_ms = self->ended_at_ms - self->started_at_ms;
	return run_ms > 0 ? cod_min(run_ms * IDS_PER_MS, UNSAVED_IDS_MAX) : UNSAVED_IDS_MAX;
}

static void recover(struct controller *self)
{
	self->recovered_at_s = cod_wall_clock_ms() / COD_SECOND;

	/* Scripts below the first id are from an earlier crash, and have been noted then. */
	int64_t next_id = cod_max(self->first_job_id, cod_saved_next_job_id());
	json_auto_t *scripts = cod_saved_scripts(next_id);
	cod_json_each (job, scripts) {
		next_id = cod_json_integer(job, "id") + 1;
		cod_json_set_integer(job, "time_s", self->recovered_at_s);
		json_array_append(self->suspects, job);
	}

	raise_first_job_id(self, next_id + count_unsaved_ids(self));
	cod_log("slurmctld did not end in good order; job ids go on from %lld", (long long)self->first_job_id);
}

bool cod_controller_prepare_start(struct cod_error *err)
{
	AUTO_CONTROLLER(self);
	if (!controller_read(&self, err) || !cod_partitions_prepare_start(self.may_have_unsaved_jobs, err))
		return false;

	controller_close(&self);
	if (!controller_open(&self, err))
		return false;
	if (self.may_have_unsaved_jobs && !cod_gpu_sockets_forget_unsaved(err))
		return false;
	if (self.may_have_unsaved_jobs)
		recover(&self);

	cod_saved_scripts_make_durable();
	self.may_have_unsaved_jobs = true;
	self.started_at_ms = cod_wall_clock_ms();
	self.ended_at_ms = 0;
	return controller_save(&self, err);
}

bool cod_controller_note_end(bool in_good_order, struct cod_error *err)
{
	AUTO_CONTROLLER(self);
	if (!controller_open(&self, err))
		return false;

	/* This is also run after a start that never came about. */
	if (self.ended_at_ms)
		return true;
	self.may_have_unsaved_jobs &= !in_good_order;
	self.ended_at_ms = cod_wall_clock_ms();
	return controller_save(&self, err);
}

int64_t cod_controller_recovered_at_s(void)
{
	AUTO_CONTROLLER(self);
	return controller_read(&self, &(struct cod_error){ 0 }) ? self.recovered_at_s : 0;
}

static bool is_recent(const json_t *job)
{
	return cod_wall_clock_ms() / COD_SECOND - cod_json_integer(job, "time_s") < LOST_JOBS_SHOWN_S;
}

static void forget_old_losses(struct controller *self)
{
	json_t *kept = json_array();
	cod_json_each (job, self->lost)
		if (is_recent(job) && job_index + LOST_JOBS_MAX >= json_array_size(self->lost))
			json_array_append(kept, job);
	json_object_set_new(self->document, "lost", self->lost = kept);
}

bool cod_controller_find_lost_jobs(json_t **ret_jobs, struct cod_error *err)
{
	AUTO_CONTROLLER(before);
	json_auto_t *known = NULL, *lost = json_array();
	if (!controller_read(&before, err))
		return false;
	if (json_array_size(before.suspects) == 0) {
		*ret_jobs = cod_take(lost);
		return true;
	}

	AUTO_CONTROLLER(self);
	if (!cod_slurm_read_job_ids(&known, err) || !controller_open(&self, err))
		return false;
	cod_json_each (job, self.suspects) {
		cod_autofree char *id = cod_json_dump(json_object_get(job, "id"));
		if (!json_object_get(known, id))
			json_array_append(lost, job);
	}
	json_array_clear(self.suspects);
	json_array_extend(self.lost, lost);
	forget_old_losses(&self);
	if (!controller_save(&self, err))
		return false;

	*ret_jobs = cod_take(lost);
	return true;
}

json_t *cod_controller_lost_jobs(void)
{
	AUTO_CONTROLLER(self);
	json_t *jobs = json_array();
	if (!controller_read(&self, &(struct cod_error){ 0 }))
		return jobs;

	cod_json_each (job, self.lost) {
		if (!is_recent(job))
			continue;
		char text[32];
		time_t time = cod_json_integer(job, "time_s");
		strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&time, &(struct tm){ 0 }));
		cod_json_set_text(job, "time", text);
		json_object_del(job, "time_s");
		json_array_append(jobs, job);
	}
	return jobs;
}
