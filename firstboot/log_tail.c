#include "firstboot/log_tail.h"

#include "common/clock.h"
#include "firstboot/brief_run.h"

#define WRITTEN_MAX (COD_MESSAGE_MAX - COD_KIB) /* the rest is for the sender */
#define JOURNAL_TIMEOUT_MS (3 * COD_SECOND)
#define FIRST_DELAY_MS (5 * COD_SECOND)
/* That is a minute in a small cluster. In a large one the heartbeats are further apart. */
#define HEARTBEATS_BETWEEN_SENDINGS 30

/* The rest of an existing machine's journal is its owner's business. */
static char *read_journal(struct cod_log_tail *self, const struct cod_host *host)
{
	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "journalctl", "--boot", "--lines=200", "--output=short-iso", "--no-hostname", "--quiet");
	if (host->kind == COD_MACHINE_EXISTING)
		cod_strings_add(&argv, "--unit=cod-firstboot", "--unit=slurmd", "--unit=munge");

	struct cod_brief_run run = { .argv = cod_strings_argv(&argv),
		                     .timeout_ms = JOURNAL_TIMEOUT_MS,
		                     .stuck = &self->stuck };
	char *text;
	if (cod_brief_run(&run, &text) != 0)
		text[0] = '\0';
	return text;
}

/* Without systemd, the daemons all write to firstboot's own log. */
static char *read_log(struct cod_log_tail *self, const struct cod_host *host)
{
	struct stat status;
	if (fstat(STDERR_FILENO, &status) < 0 || !S_ISREG(status.st_mode))
		return read_journal(self, host);

	char *text;
	if (!cod_file_tail("/proc/self/fd/2", COD_BRIEF_OUTPUT_MAX, &text, &(struct cod_error){ 0 }))
		return cod_copy("");
	return cod_trim(cod_printable(text));
}

char *cod_log_tail_read(struct cod_log_tail *self, const struct cod_host *host)
{
	cod_autofree char *text = read_log(self, host);
	const char *start = text + strlen(text);
	for (size_t written = 0; start > text && written < WRITTEN_MAX; start--)
		written += strchr("\"\\\t\n", start[-1]) ? 2 : 1; /* JSON escapes those */

	const char *next_line = start > text ? strchr(start, '\n') : NULL;
	return cod_copy(next_line ? next_line + 1 : start);
}

void cod_log_tail_follow(struct cod_log_tail *self, struct cod_registration *link, enum cod_phase phase,
                         enum cod_health_verdict verdict, int64_t heartbeat_ms)
{
	bool has_just_failed = phase == COD_PHASE_FAILED && phase != self->phase;
	bool has_fallen_sick = verdict > COD_HEALTH_GOOD && verdict != self->verdict;
	self->phase = phase;
	self->verdict = verdict;
	if (!self->due_at)
		self->due_at = cod_now_ms() + FIRST_DELAY_MS;
	if (!has_just_failed && !has_fallen_sick && cod_now_ms() < self->due_at)
		return;

	self->due_at = cod_now_ms() + cod_max(HEARTBEATS_BETWEEN_SENDINGS * heartbeat_ms, FIRST_DELAY_MS);
	cod_autofree char *text = cod_log_tail_read(self, link->host);
	if (!*text || cod_equal(text, self->sent))
		return;

	link->single_attempt = true;
	struct cod_log_message message = { .text = text };
	if (cod_registration_call(link, &cod_route_log, &message, NULL, &(struct cod_error){ 0 }))
		cod_set_text(&self->sent, text);
	link->single_attempt = false;
}
