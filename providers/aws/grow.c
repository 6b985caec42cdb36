#include "providers/aws/grow.h"

#include "common/clock.h"
#include "providers/aws/faults.h"

#define SIGHT_TIMEOUT_MS (5 * COD_MINUTE)
#define RECENT_ACTIVITIES 100
#define STALE_LOOKS 5 /* for so long, a group may show the size that it had before */

void cod_aws_growth_clear(void *state)
{
	struct cod_aws_growth *own = state;

	free(own->name);
	cod_aws_group_clear(&own->group);
	cod_map_free(&own->earlier_activities);
	free(own->refusal);
}

static int64_t granted(const struct cod_aws_growth *own)
{
	return (int64_t)own->group.members.count;
}

/* The newest come first, and six weeks of them are kept. */
static bool list_activities(struct cod_account *account, const char *name, json_t **ret, struct cod_error *err)
{
	static const char action[] = "DescribeScalingActivities";
	json_t *parameters = json_pack("{s:s, s:i}", "AutoScalingGroupName", name, "MaxRecords", RECENT_ACTIVITIES);
	if (!cod_aws_list_first(account, &cod_aws_scaling, action, "Activities", RECENT_ACTIVITIES, parameters, ret,
	                        err))
		return false;

	return cod_aws_require_each(account, action, *ret, COD_ARGV("ActivityId", "StatusCode"), err);
}

static bool note_earlier_activities(struct cod_account *account, struct cod_aws_growth *own, struct cod_error *err)
{
	json_auto_t *activities = NULL;
	if (!list_activities(account, own->name, &activities, err))
		return false;

	cod_json_each (activity, activities)
		cod_map_put(&own->earlier_activities, cod_json_text(activity, "ActivityId"), own);
	return true;
}

static bool check_shown(struct cod_account *account, void *state, bool *ret_done, struct cod_error *err)
{
	struct cod_aws_growth *own = state;
	if (!cod_aws_group_read(account, own->name, &own->group, err))
		return false;

	*ret_done = own->group.is_shown;
	return true;
}

bool cod_aws_set_size(struct cod_account *account, struct cod_growth *growth, struct cod_error *err)
{
	struct cod_aws_growth *own = growth->state;
	if (!own->name)
		own->name = cod_aws_group_name(account, growth->group);
	own->size = growth->size;

	if (!cod_api_await(account, "the group", SIGHT_TIMEOUT_MS, check_shown, own, err))
		return false;

	bool is_raised = own->group.size >= growth->size;
	growth->is_granted = is_raised && granted(own) >= growth->size;
	if (growth->is_granted)
		return true;
	growth->may_be_asking |= own->group.size > granted(own);

	if (!cod_growth_use_type(account, growth, err))
		return false;

	if (!note_earlier_activities(account, own, err))
		return false;

	growth->may_be_asking = true;
	return is_raised || cod_aws_group_resize(account, own->name, growth->size, err);
}

/* A group takes any size, and tells only in its activities that it cannot launch. */
static bool look_for_refusal(struct cod_account *account, struct cod_aws_growth *own, struct cod_error *err)
{
	json_auto_t *activities = NULL;
	if (!list_activities(account, own->name, &activities, err))
		return false;

	cod_json_each (activity, activities) {
		bool is_earlier = cod_map_get(&own->earlier_activities, cod_json_text(activity, "ActivityId"));
		if (!is_earlier && cod_equal(cod_json_text(activity, "StatusCode"), "Failed")) {
			own->refusal = cod_copy(cod_json_text(activity, "StatusMessage"));
			return true;
		}
	}
	return true;
}

static bool check_all_listed(struct cod_account *account, const struct cod_strings *members, bool *ret,
                             struct cod_error *err)
{
	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (!cod_aws_list_machines(account, &machines, err))
		return false;

	cod_automap struct cod_map listed = { 0 };
	cod_map_index(&listed, machines, instance);

	*ret = true;
	cod_each (member, *members)
		*ret &= cod_map_get(&listed, *member) != NULL;
	return true;
}

bool cod_aws_observe(struct cod_account *account, struct cod_growth *growth, struct cod_error *err)
{
	struct cod_aws_growth *own = growth->state;
	own->is_observed = false;

	if (!own->refusal && !look_for_refusal(account, own, err))
		return false;

	if (!cod_aws_group_read(account, own->name, &own->group, err))
		return false;

	bool all_listed;
	if (!check_all_listed(account, &own->group.members, &all_listed, err))
		return false;

	if (!own->group.is_shown)
		return true;
	own->is_observed = true;

	/* Machines that someone has taken off the group's size meanwhile will never come. */
	own->looks++;
	if (own->looks > STALE_LOOKS)
		own->size = cod_min(own->size, own->group.size);

	/* EC2's list lags, and the next caller must find every member in it. */
	if (!all_listed)
		return true;

	growth->is_granted = granted(own) >= own->size;
	if (growth->is_granted || !own->refusal)
		return true;

	return cod_api_fail(account, cod_aws_classify_activity(own->refusal), "launch the nodes", own->refusal, err);
}

bool cod_aws_withdraw(struct cod_account *account, struct cod_growth *growth, struct cod_error *err)
{
	struct cod_aws_growth *own = growth->state;

	/* An older view could lack machines that have been granted since, and the group would then end them. */
	if (!own->is_observed && !cod_aws_group_read(account, own->name, &own->group, err))
		return false;

	if (!own->group.is_shown || granted(own) >= own->size)
		return true;

	return cod_aws_group_resize(account, own->name, granted(own), err);
}
