#include "providers/cloud/steps.h"

#include "cluster/spec.h"
#include "common/clock.h"
#include "common/progress.h"

#define CREATE_ATTEMPTS 4
#define LOOKS_AFTER_DOUBT 5 /* a cloud's lists lag behind what it has done */
#define REMOVE_TIMEOUT_MS (20 * COD_MINUTE)
#define CLEAN_PASSES 3
#define PASSES_MAX 12

static bool is_wanted(const struct cod_account *account, const struct cod_step *step)
{
	return !step->wanted || step->wanted(account);
}

static bool is_wanted_for(const struct cod_account *account, const struct cod_step *step, const json_t *group)
{
	return !step->wanted_for || step->wanted_for(account, group);
}

static char *name_of(const struct cod_step *step, const json_t *group)
{
	return cod_format("%s%s%s", step->what, group ? " for group " : "", cod_json_text(group, "name"));
}

static bool look_for(struct cod_account *account, const struct cod_step *step, const json_t *group, int looks,
                     bool *ret_found, struct cod_error *err)
{
	*ret_found = false;
	for (int look = 0; step->find && look < looks && !*ret_found; look++)
		if ((look > 0 && !cod_sleep(account->poll_ms) && !cod_check_interrupt(err)) ||
		    !step->find(account, group, ret_found, err))
			return false;
	return true;
}

static bool ensure(struct cod_account *account, const struct cod_step *step, const json_t *group, struct cod_error *err)
{
	for (int attempt = 1;; attempt++) {
		bool found;
		if (!look_for(account, step, group,
		              attempt == 1 && !(account->resumes && step->what) ? 1 : LOOKS_AFTER_DOUBT, &found, err))
			return false;
		if (found)
			return true;
		if (step->what) {
			cod_autofree char *name = name_of(step, group);
			cod_progress("Creating %s", name);
		}
		if (step->create(account, group, err))
			return true;
		if ((err->kind != COD_ERROR_TRANSIENT && err->kind != COD_ERROR_EXISTS) || attempt == CREATE_ATTEMPTS)
			return false;
	}
}

bool cod_steps_create(struct cod_account *account, struct cod_error *err)
{
	for (const struct cod_step *step = account->driver->steps; step->create; step++) {
		if (!is_wanted(account, step))
			continue;
		if (!step->per_group && !ensure(account, step, NULL, err))
			return false;
		cod_json_each (group, step->per_group ? cod_spec_groups(account->settings) : NULL)
			if (is_wanted_for(account, step, group) && !ensure(account, step, group, err))
				return false;
	}
	return true;
}

void cod_steps_describe(const struct cod_account *account, json_t *lines)
{
	for (const struct cod_step *step = account->driver->steps; step->create; step++) {
		if (!step->what || !is_wanted(account, step))
			continue;
		if (!step->per_group)
			json_array_append_new(lines, json_string(step->what));
		cod_json_each (group, step->per_group ? cod_spec_groups(account->settings) : NULL) {
			cod_autofree char *name = name_of(step, group);
			if (is_wanted_for(account, step, group))
				json_array_append_new(lines, json_string(name));
		}
	}
}

struct removal {
	const struct cod_step *step;
	bool found_any;
	int obstacles; /* times in a row that it was still in use */
};

static bool try_removal(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	struct removal *removal = context;
	bool found = false;
	if (!removal->step->remove(account, &found, err)) {
		/* "Not found" is something that went between the look and the call. */
		if (err->kind != COD_ERROR_BUSY && err->kind != COD_ERROR_NOT_FOUND)
			return false;
		found = true;
		/* What holds it may be something that an earlier step's list did not show yet; the next pass will. */
		*ret_done = ++removal->obstacles > LOOKS_AFTER_DOUBT * 4;
	} else {
		removal->obstacles = 0;
		*ret_done = !found;
	}
	removal->found_any |= found;
	return true;
}

/* A step that fails does not keep the others from being tried: whatever can be taken off the bill is. */
static bool remove_pass(struct cod_account *account, bool *ret_found, struct cod_error *err)
{
	const struct cod_step *first = account->driver->steps, *step = first;
	while (step->create)
		step++;
	bool all_tried = true;
	while (step-- > first) {
		struct removal removal = { .step = step };
		struct cod_error failure;
		cod_autofree char *what = cod_format("the removal of %s", step->what ?: "the rest");
		if (step->remove && !cod_api_await(account, what, REMOVE_TIMEOUT_MS, try_removal, &removal, &failure)) {
			if (all_tried)
				*err = failure;
			all_tried = false;
			if (failure.kind == COD_ERROR_INTERRUPTED || failure.kind == COD_ERROR_NO_CREDENTIALS || failure.kind == COD_ERROR_BAD_CREDENTIALS ||
			    failure.kind == COD_ERROR_CLOCK || failure.kind == COD_ERROR_TRANSIENT)
				return false;
		} else if (removal.obstacles > 0 && all_tried) {
			*err = failure;
		}
		*ret_found |= removal.found_any;
	}
	return all_tried;
}

bool cod_steps_remove(struct cod_account *account, bool *ret_found_any, struct cod_error *err)
{
	/* Something that was made a moment ago may be in no list yet, so one look that finds nothing proves little. */
	cod_fail(err, COD_ERROR_BUSY, "things keep appearing");
	for (int pass = 0, clean = 0; pass < PASSES_MAX; pass++) {
		bool found = false;
		if (!remove_pass(account, &found, err))
			return false;
		*ret_found_any |= found;
		clean = found ? 0 : clean + 1;
		if (clean == CLEAN_PASSES)
			return true;
		cod_sleep(account->poll_ms);
	}
	return cod_fail_within(err, "parts of the cluster cannot be removed, and may still be billed");
}
