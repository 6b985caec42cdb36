#include "launcher/problems.h"

#include "cluster/spec.h"
#include "launcher/status.h"
#include "launcher/update.h"

static void add(json_t *problems, const char *format, ...) COD_PRINTF(2);
static void add(json_t *problems, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *text = cod_printable(cod_vformat(format, arguments));
	va_end(arguments);
	json_array_append_new(problems, json_string(text));
}

static void add_short_groups(json_t *problems, const struct cod_cluster *cluster, const json_t *status)
{
	cod_json_each (group, cod_spec_groups(cluster->spec)) {
		const char *name = cod_json_text(group, "name");
		long long wanted = cod_group_autoscales(group) ? 0 : cod_json_integer(group, "nodes"), present = 0;
		cod_json_each (node, wanted ? json_object_get(status, "nodes") : NULL)
			present += cod_equal(cod_json_text(node, "group"), name) && !cod_machine_is(node, "lost");
		if (present < wanted)
			add(problems, "Group %s has %lld of its %lld node%s; 'cod start %s' brings the rest back.",
			    name, present, wanted, cod_plural(wanted), cluster->name);
	}
}

static char *describe_job(const json_t *job)
{
	const char *user = cod_json_text(job, "user"), *folder = cod_json_text(job, "folder");
	char *text = cod_format("%lld", (long long)cod_json_integer(job, "id"));
	if (*user || *folder)
		cod_append(&text, " (%s%s%s)", user, *user && *folder ? " in " : "", folder);
	return text;
}

/* One sentence for each crash. */
static void add_lost_jobs(json_t *problems, const json_t *jobs)
{
	cod_cleanup(cod_strings_free) struct cod_strings described = { 0 };
	cod_json_each (job, jobs) {
		const char *time = cod_json_text(job, "time");
		cod_autofree char *text = describe_job(job);
		cod_strings_add(&described, text);
		if (cod_equal(time, cod_json_text(json_array_get(jobs, job_index + 1), "time")))
			continue;

		cod_autofree char *list = cod_strings_join(cod_strings_argv(&described), ", ");
		add(problems,
		    "slurmctld crashed before %s and lost these jobs; submit again any whose work is not done: %s.",
		    time, list);
		cod_strings_free(&described);
	}
}

json_t *cod_status_problems(const struct cod_cluster *cluster, const json_t *status)
{
	json_t *problems = json_array();
	if (cod_json_flag(status, "scheduling_paused"))
		add(problems,
		    "Slurm starts no job for some seconds, until the nodes have caught up with slurmctld's restart.");
	if (cod_json_flag(status, "growth_paused"))
		add(problems,
		    "No group grows, since a stop has begun; finish it with 'cod stop %s', or undo it with 'cod start "
		    "%s'.",
		    cluster->name, cluster->name);

	if (cod_update_pending(cluster))
		add(problems, "An update is not complete; run 'cod update' again to finish it.");
	else if (cod_equal(cod_json_text(status, "state"), "running"))
		add_short_groups(problems, cluster, status);

	add_lost_jobs(problems, json_object_get(status, "lost_jobs"));
	return problems;
}
