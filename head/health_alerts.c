#include "head/health_alerts.h"

#include "head/alerts.h"

#define NAMED_MAX 5 /* of a group; more get one alert together */

static const char *plain_reason(const struct cod_sick_node *node)
{
	return node->reason + strlen(COD_SICK_MARK);
}

static void append_remedy(char **text, const struct cod_spec *spec, const struct cod_sick_node *node)
{
	switch (node->remedy) {
	case COD_REMEDY_REPLACE:
		cod_append(text, " If it does not recover, it will be replaced once its jobs have ended.");
		break;
	case COD_REMEDY_COMMAND:
		cod_append(text, " It returns when it is healthy; to replace it, run: cod replace %s %s", spec->name,
		           node->name);
		break;
	case COD_REMEDY_USED_UP:
		cod_append(text,
		           " Too many of this group's machines have been replaced in a row, so no more are until "
		           "'cod start %s' is run.",
		           spec->name);
		break;
	case COD_REMEDY_ELSEWHERE:
		cod_append(text, " It is not replaced, as the cause seems to lie outside the machine.");
		break;
	case COD_REMEDY_BY_HAND:
		cod_append(text, " It returns when it is healthy.");
		break;
	}
}

static char *describe_node(const struct cod_spec *spec, const struct cod_sick_node *node)
{
	char *text = cod_format("Node %s is unhealthy and takes no new jobs: %s.", node->name, plain_reason(node));
	append_remedy(&text, spec, node);
	return text;
}

/* A group's sick nodes, in all. */
struct outbreak {
	size_t sick, drained, confirmed;
	const struct cod_sick_node *example; /* one with a widespread fault, if there is any */
};

static struct outbreak sum_up(const struct cod_group *group, const struct cod_sick_nodes *sick)
{
	struct outbreak outbreak = { 0 };
	cod_each (node, *sick) {
		if (node->group != group)
			continue;

		outbreak.sick++;
		outbreak.drained += node->is_drained;
		outbreak.confirmed += node->is_confirmed;
		if (!outbreak.example || (node->is_widespread && !outbreak.example->is_widespread))
			outbreak.example = node;
	}
	return outbreak;
}

static char *describe_outbreak(const struct cod_spec *spec, const struct outbreak *outbreak)
{
	const struct cod_sick_node *example = outbreak->example;
	char *text =
		cod_format("Group %s has %zu unhealthy node%s, such as %s: %s.", example->group->name, outbreak->sick,
	                   cod_plural((int64_t)outbreak->sick), example->name, plain_reason(example));
	if (!example->is_widespread) {
		append_remedy(&text, spec, example);
		return text;
	}

	cod_append(&text,
	           " The check fails on most nodes, so it may be wrong or have a shared cause. No node is replaced for "
	           "it, and %zu of these still take%s jobs.",
	           outbreak->sick - outbreak->drained, outbreak->sick - outbreak->drained == 1 ? "s" : "");
	return text;
}

/* The text is "" for an alert that is not due yet, but may stand from before the head's restart. */
static void list_alerts(const struct cod_spec *spec, const struct cod_group *group, const struct cod_sick_nodes *sick,
                        struct cod_pairs *texts)
{
	struct outbreak outbreak = sum_up(group, sick);
	if (!outbreak.example)
		return;

	if (outbreak.example->is_widespread || outbreak.sick > NAMED_MAX) {
		cod_autofree char *subject = cod_format("group %s", group->name);
		cod_autofree char *text = describe_outbreak(spec, &outbreak);
		cod_pairs_add(texts, subject, outbreak.confirmed > 0 ? text : "");
		return;
	}

	cod_each (node, *sick) {
		if (node->group != group)
			continue;
		cod_autofree char *text = describe_node(spec, node);
		cod_pairs_add(texts, node->name, node->is_confirmed && node->is_drained ? text : "");
	}
}

void cod_health_alerts_follow(const struct cod_spec *spec, const struct cod_sick_nodes *sick, char **told)
{
	cod_autopairs struct cod_pairs texts = { 0 };
	cod_each (group, spec->groups)
		list_alerts(spec, group, sick, &texts);

	cod_autofree char *all = cod_format("%d\n", sick->is_complete);
	cod_each (alert, texts)
		cod_append(&all, "%s\n%s\n", alert->key, alert->value);
	if (cod_equal(all, *told))
		return;

	cod_autostrings struct cod_strings subjects = { 0 };
	cod_each (alert, texts) {
		cod_strings_add(&subjects, alert->key);
		if (*alert->value)
			cod_alert_raise(COD_HEALTH_ALERT, alert->key, "%s", alert->value);
	}
	if (sick->is_complete)
		cod_alerts_lift_others(COD_HEALTH_ALERT, &subjects);
	cod_set_text(told, all);
}
