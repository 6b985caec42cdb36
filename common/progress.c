#include "common/progress.h"

#include "common/clock.h"
#include "common/text.h"

#include <stdarg.h>
#include <sys/ioctl.h>

static _Thread_local char shown[256];
static _Thread_local int64_t shown_at;
static _Thread_local bool line_is_open;

void cod_progress_clear(void)
{
	if (line_is_open)
		fputs("\r\033[K", stderr);
	line_is_open = false;
}

void cod_note(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *text = cod_vformat(format, arguments);
	va_end(arguments);
	cod_progress_clear();
	fprintf(stderr, "%s\n", text);
}

void cod_progress(const char *format, ...)
{
	char text[sizeof(shown)];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	struct winsize size = { 0 };
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && !cod_equal(getenv("TERM"), "dumb")) {
		/* A line that wrapped could not be erased. */
		fprintf(stderr, "\r\033[K%.*s", size.ws_col > 1 ? size.ws_col - 1 : 79, text);
		line_is_open = true;
	} else if (!cod_equal(text, shown) && cod_now_ms() - shown_at >= COD_SECOND) {
		fprintf(stderr, "%s\n", text);
		shown_at = cod_now_ms();
		strcpy(shown, text);
	}
}

bool cod_confirm(bool yes, const char *consequence, struct cod_error *err)
{
	if (yes) {
		cod_note("%s.", consequence);
		return true;
	}
	if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
		return cod_fail_usage(err, "%s. Add --yes to go ahead.", consequence);

	cod_progress_clear();
	fprintf(stderr, "%s. Go ahead? [y/N] ", consequence);
	char answer[32] = "";
	const char *word = fgets(answer, sizeof(answer), stdin) ? cod_trim(answer) : "";
	if (strcasecmp(word, "y") != 0 && strcasecmp(word, "yes") != 0)
		return cod_fail(err, COD_ERROR_FAILED, "cancelled; nothing was changed");
	return true;
}
