#include "common/error.h"

#include "common/progress.h"

#include <stdarg.h>

static void append(struct cod_error *err, const char *format, va_list arguments)
{
	size_t used = strlen(err->message);
	vsnprintf(err->message + used, sizeof(err->message) - used, format, arguments);
}

void cod_error_append(struct cod_error *err, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	append(err, format, arguments);
	va_end(arguments);
}

void cod_error_set(struct cod_error *err, int code, bool usage, const char *format, ...)
{
	/* Built aside, since an argument may be the old message. */
	struct cod_error fresh = { .code = code, .usage = usage };
	va_list arguments;
	va_start(arguments, format);
	append(&fresh, format, arguments);
	va_end(arguments);
	if (code == ENOSPC || code == EDQUOT)
		cod_error_append(&fresh, "; free some disk space and try again");
	*err = fresh;
}

void cod_error_prefix(struct cod_error *err, const char *format, ...)
{
	struct cod_error outer = { .code = err->code, .usage = err->usage };
	va_list arguments;
	va_start(arguments, format);
	append(&outer, format, arguments);
	va_end(arguments);
	cod_error_append(&outer, ": %s", err->message);
	*err = outer;
}

int cod_error_report(const struct cod_error *err)
{
	cod_note("%s: %s", program_invocation_short_name, err->message);
	return err->usage ? COD_EXIT_USAGE : COD_EXIT_FAILURE;
}
