#include "cluster/protocol.h"
#include "common/clock.h"
#include "launcher/commands.h"
#include "launcher/status.h"

#define FOLLOW_MIN_MS 500
#define OVERLAP 512

/* A machine that is off, or never joined, is the one whose console is most wanted. */
static bool find_instance(const struct cod_remote *remote, const char *wanted, char **ret, struct cod_error *err)
{
	json_auto_t *machines = NULL, *node = NULL;
	if (!cod_remote_list(remote, &machines, err))
		return false;
	const json_t *machine = !wanted || cod_equal(wanted, COD_HEAD_NAME)
	                                ? cod_machines_head(machines)
	                                : cod_json_find(machines, "instance", wanted);
	if (!machine && !cod_status_find_machine(remote, wanted, &node, err))
		return false;
	*ret = cod_copy(cod_json_text(machine ?: node, "instance"));
	return true;
}

/* A console is a moving window, so what is new starts after the end of what was seen before. */
static const char *unseen(const char *seen, const char *text)
{
	size_t length = strlen(seen);
	const char *overlap = seen + (length > OVERLAP ? length - OVERLAP : 0), *found = strstr(text, overlap);
	return cod_after(text, seen) ?: found ? found + strlen(overlap) : text;
}

static bool show_logs(struct cod_arguments *arguments, struct cod_error *err)
{
	int64_t lines;
	if (!cod_parse_integer(cod_flag_text(arguments, "lines") ?: "200", 0, INT32_MAX, &lines))
		return cod_fail_usage(err, "--lines takes a whole number");
	bool follow = cod_flag_given(arguments, "follow"), json = cod_flag_given(arguments, "json");
	if (follow && json)
		return cod_fail_usage(err, "--follow and --json do not go together");
	cod_autoremote struct cod_remote remote = { 0 };
	cod_autofree char *instance = NULL, *seen = NULL;
	if (!cod_remote_open(cod_named_cluster(arguments), arguments->flags, false, &remote, err) ||
	    !find_instance(&remote, cod_flag_text(arguments, "node"), &instance, err))
		return false;

	do {
		char *text;
		if (!remote.provider->console(remote.cluster, instance, &text, err))
			return false;
		cod_printable(text);
		const char *news = seen ? unseen(seen, text) : cod_last_lines(text, (unsigned)lines);
		json_auto_t *result = json ? json_pack("{s:s, s:s}", "instance", instance, "console", news) : NULL;
		if (json)
			cod_json_print(result);
		else
			fputs(news, stdout);
		free(seen);
		seen = text;
	} while (follow && fflush(stdout) == 0 &&
	         cod_sleep(cod_max(cod_provider_poll_ms(remote.provider), FOLLOW_MIN_MS)));
	return true;
}

const struct cod_verb cod_logs_verb = {
	.name = "logs",
	.usage = "[NAME]",
	.summary = "Show a machine's console: its boot, and what its daemons say",
	.examples = "  cod logs\n"
		    "  cod logs --node compute-2 --follow\n",
	.flags = COD_FLAGS(COD_FLAG_NODE,
	                   { .name = "lines",
	                     .value = "N",
	                     .help = "how many of the last lines to show",
	                     .fallback = "200",
	                     .letter = 'n' },
	                   { .name = "follow", .letter = 'f', .help = "go on showing new lines" }, COD_FLAG_CLOUD,
	                   COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = show_logs,
};
