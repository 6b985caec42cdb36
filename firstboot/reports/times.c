#include "firstboot/reports/times.h"

#include "common/text.h"

#define DAY_S 86400

static bool parse_offset(const char *text, time_t *ret_seconds)
{
	static const struct {
		const char *name;
		int seconds;
	} units[] = {
		{ "seconds", 1 }, { "minutes", 60 }, { "hours", 3600 }, { "days", DAY_S }, { "weeks", 7 * DAY_S }
	};
	if (*text && !cod_matches(text, "[+-][0-9]{1,9}[a-z]*"))
		return false;

	char *unit;
	long count = strtol(text, &unit, 10);
	for (size_t i = 0; i < COD_COUNT(units); i++) {
		if (cod_after(units[i].name, unit)) {
			*ret_seconds = count * units[i].seconds;
			return true;
		}
	}
	return false;
}

bool cod_moment_parse(const char *text, time_t *ret)
{
	static const char *const formats[] = { "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d",
		                               "%m/%d/%y",          "%m/%d",          "%m%d%y",
		                               "%H:%M:%S",          "%H:%M",          "today",
		                               "midnight" };
	time_t now = time(NULL);
	if (cod_after(text, "now")) {
		time_t offset;
		if (!parse_offset(cod_after(text, "now"), &offset))
			return false;
		*ret = now + offset;
		return true;
	}

	for (size_t i = 0; i < COD_COUNT(formats); i++) {
		struct tm parts;
		localtime_r(&now, &parts);
		parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
		parts.tm_isdst = -1;
		const char *rest = strptime(text, formats[i], &parts);
		if (rest && !*rest) {
			*ret = mktime(&parts);
			return true;
		}
	}
	return false;
}

char *cod_moment_format(time_t moment)
{
	char text[64] = "Unknown";
	struct tm parts;
	if (moment && localtime_r(&moment, &parts))
		strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &parts);
	return cod_copy(text);
}

double cod_span_parse(const char *text)
{
	/* strtod() would read the word INFINITE as a number. */
	if (*text < '0' || *text > '9')
		return 0;

	char *end;
	double days = 0;
	double seconds = strtod(text, &end);
	if (*end == '-') {
		days = seconds;
		seconds = strtod(end + 1, &end);
	}
	while (*end == ':')
		seconds = 60 * seconds + strtod(end + 1, &end);
	return days * DAY_S + seconds;
}

char *cod_span_format(int64_t seconds)
{
	char *text = seconds >= DAY_S ? cod_format("%lld-", (long long)(seconds / DAY_S)) : NULL;
	cod_append(&text, "%02d:%02d:%02d", (int)(seconds % DAY_S / 3600), (int)(seconds % 3600 / 60),
	           (int)(seconds % 60));
	return text;
}
