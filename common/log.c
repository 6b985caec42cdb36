#include "common/log.h"

#include "common/text.h"

#include <stdarg.h>
#include <time.h>

void cod_log(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *text = cod_vformat(format, arguments);
	va_end(arguments);

	struct timespec now;
	struct tm utc;
	char stamp[32];
	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), "%FT%T", gmtime_r(&now.tv_sec, &utc));
	fprintf(stderr, "[%s.%03ld] %s: %s\n", stamp, now.tv_nsec / 1000000, program_invocation_short_name,
	        cod_printable(text));
}
