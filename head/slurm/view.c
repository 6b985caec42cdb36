#include "head/slurm/view.h"

#include "common/clock.h"

#define NUMBER_MAX ((int64_t)1 << 40)
#define COUNT_MAX UINT16_MAX /* Slurm counts CPUs in 16 bits */

static const struct {
	const char *word;
	unsigned flag;
} state_words[] = {
	{ "CLOUD", COD_SLURM_NODE_CLOUD },
	{ "ALLOCATED", COD_SLURM_NODE_BUSY | COD_SLURM_NODE_ALLOCATED },
	{ "MIXED", COD_SLURM_NODE_BUSY | COD_SLURM_NODE_ALLOCATED },
	{ "RESERVED", COD_SLURM_NODE_RESERVED },
	{ "COMPLETING", COD_SLURM_NODE_BUSY },
	{ "DOWN", COD_SLURM_NODE_DOWN },
	{ "DRAIN", COD_SLURM_NODE_DRAIN },
	{ "FAIL", COD_SLURM_NODE_DRAIN },
	{ "NOT_RESPONDING", COD_SLURM_NODE_SILENT },
	{ "INVALID_REG", COD_SLURM_NODE_INVALID },
	{ "POWERED_DOWN", COD_SLURM_NODE_POWERED_DOWN },
	{ "POWERING_UP", COD_SLURM_NODE_POWERING_UP },
	{ "POWERING_DOWN", COD_SLURM_NODE_POWERING_DOWN },
};

/* What follows the first @key in @line. Free text, such as a reason, comes after every field that is read here. */
static const char *field(const char *line, const char *key)
{
	const char *found = strstr(line, key);
	return found ? found + strlen(key) : "";
}

/* Within these bounds, no sum or product that is made of it can overflow. */
static int64_t number_at(const char *text, int64_t max)
{
	return cod_min(cod_max(strtoll(text, NULL, 10), 0), max);
}

static int64_t number_field(const char *line, const char *key)
{
	return number_at(field(line, key), NUMBER_MAX);
}

static unsigned parse_state(const char *state)
{
	unsigned flags = 0;
	for (size_t length; (length = strcspn(state, "+* ")) > 0; state += length + (state[length] == '+'))
		for (size_t i = 0; i < COD_COUNT(state_words); i++)
			if (strlen(state_words[i].word) == length && strncmp(state, state_words[i].word, length) == 0)
				flags |= state_words[i].flag;
	return flags;
}

/* From a list such as gpu:a100:4(S:0-1),vipu:no_consume:1. */
static int count_gpus(const char *gres)
{
	cod_autofree char *list = cod_format("%.*s", (int)strcspn(gres, " "), gres);
	int count = 0;
	for (char *rest = list, *item; (item = strsep(&rest, ","));) {
		item[strcspn(item, "(")] = '\0';
		if (cod_after(item, "gpu:"))
			count += (int)number_at(strrchr(item, ':') + 1, COUNT_MAX - count);
	}
	return count;
}

static struct cod_shape parse_shape(const char *line)
{
	int sockets = (int)number_at(field(line, " Sockets="), COUNT_MAX);
	int cores = (int)number_at(field(line, " CoresPerSocket="), COUNT_MAX / (sockets ?: 1));
	int threads = (int)number_at(field(line, " ThreadsPerCore="), COUNT_MAX / (sockets * cores ?: 1));

	return (struct cod_shape){
		sockets, cores, threads, number_field(line, " RealMemory="), count_gpus(field(line, " Gres=")), ""
	};
}

static void parse_node(const char *line, const char *name, struct cod_slurm_node *ret)
{
	*ret = (struct cod_slurm_node){ .flags = parse_state(field(line, " State=")), .shape = parse_shape(line) };
	snprintf(ret->name, sizeof(ret->name), "%.*s", (int)strcspn(name, " "), name);

	/* Slurm follows a reason with " [user@time]". */
	const char *reason = field(line, " Reason=");
	const char *end = strstr(reason, " [") ?: reason + strlen(reason);
	snprintf(ret->reason, sizeof(ret->reason), "%.*s", (int)(end - reason), reason);

	/* A node that cannot kill a job drains itself, as root. */
	if ((cod_after(end, " [" COD_HEAD_USER "@") && !cod_after(reason, COD_REASON_MARK)) ||
	    cod_after(reason, "Kill task failed"))
		ret->flags |= COD_SLURM_NODE_BY_SLURM;
	if (!*field(line, " Partitions="))
		ret->flags |= COD_SLURM_NODE_NO_PARTITION;

	ret->slurmd_started_s = number_field(line, " SlurmdStartTime=");
	/* It is in whole seconds, so the end of that second is the safe reading. */
	ret->busy_at = (number_field(line, " LastBusyTime=") + 1) * COD_SECOND - cod_wall_clock_ms() + cod_now_ms();
}

bool cod_slurm_node_is_unopened(const struct cod_slurm_node *node)
{
	return (node->flags & COD_SLURM_NODE_NO_PARTITION) && (node->flags & COD_SLURM_NODE_POWERED_DOWN) &&
	       !(node->flags & COD_SLURM_NODE_BUSY);
}

bool cod_slurm_node_closed_by_cod(const struct cod_slurm_node *node)
{
	return (node->flags & COD_SLURM_NODE_CLOSED) && cod_after(node->reason, COD_REASON_MARK);
}

bool cod_slurm_node_closed_by_admin(const struct cod_slurm_node *node)
{
	return (node->flags & COD_SLURM_NODE_CLOSED) && !(node->flags & COD_SLURM_NODE_BY_SLURM) &&
	       !cod_slurm_node_closed_by_cod(node);
}

void cod_view_parse(char *text, struct cod_view *ret)
{
	size_t lines = 1;
	for (const char *at = text; (at = strchr(at, '\n')); at++)
		lines++;
	*ret = (struct cod_view){ .items = cod_new(lines, sizeof(struct cod_slurm_node)) };

	while (text) {
		const char *line = strsep(&text, "\n");
		const char *name = cod_after(line, "NodeName=");
		if (name)
			parse_node(line, name, &ret->items[ret->count++]);
	}
	cod_view_sort(ret);
}

void cod_view_mark_named(struct cod_view *view, const struct cod_strings *names)
{
	cod_each (name, *names) {
		const struct cod_slurm_node *node = cod_view_find(view, *name);
		if (node)
			view->items[node - view->items].flags |= COD_SLURM_NODE_NAMED;
	}
}

/* The name is a node's first member, so this also compares a bare name with a node. */
static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

void cod_view_sort(struct cod_view *view)
{
	qsort(view->items, view->count, sizeof(struct cod_slurm_node), by_name);
}

const struct cod_slurm_node *cod_view_find(const struct cod_view *view, const char *name)
{
	return view->count ? bsearch(name, view->items, view->count, sizeof(struct cod_slurm_node), by_name) : NULL;
}

void cod_view_free(struct cod_view *view)
{
	free(view->items);
	*view = (struct cod_view){ 0 };
}
