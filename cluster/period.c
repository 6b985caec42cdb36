#include "cluster/period.h"

#include "cluster/units.h"
#include "common/text.h"

#include <time.h>

#define TEXT_MAX 80
#define YEAR_1970 70 /* as in struct tm */
#define YEARS_BETWEEN_LEAP_DAYS_MAX 8

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_period, from_s, "from_s", .required = true),
	COD_FIELD(struct cod_period, to_s, "to_s", .required = true),
	{ 0 },
};

static bool check(void *object, struct cod_error *err)
{
	const struct cod_period *period = object;
	if (period->from_s < 0 || period->to_s < period->from_s || period->to_s > COD_NO_END_S)
		return cod_fail(err, COD_ERROR_INVALID, "the period is not valid");
	return true;
}

const struct cod_schema cod_period_schema = { .size = sizeof(struct cod_period), .fields = fields, .complete = check };

enum length {
	MOMENT,
	DAY,
	MONTH,
	YEAR,
};

/* strptime() would take the 20 of "March 20" for a year, so each has a pattern too. */
static const struct form {
	const char *pattern, *format;
	enum length length;
	bool has_year;
} forms[] = {
	{ "[0-9]{4}", "%Y", YEAR, true },
	{ "[0-9]{4} [0-9]+", "%Y %m", MONTH, true },
	{ "[0-9]{4} [0-9]+ [0-9]+", "%Y %m %d", DAY, true },
	{ "[0-9]{8}", "%Y%m%d", DAY, true },
	{ "[0-9]{4} [0-9 ]+:[0-9]+", "%Y %m %d %H:%M", MOMENT, true },
	{ "[0-9]{4} [0-9 ]+:[0-9:]+", "%Y %m %d %H:%M:%S", MOMENT, true },
	{ "[0-9]+ [a-z]+ [0-9]{4}", "%d %b %Y", DAY, true },
	{ "[a-z]+ [0-9]+ [0-9]{4}", "%b %d %Y", DAY, true },
	{ "[a-z]+ [0-9]{4}", "%b %Y", MONTH, true },
	{ "[0-9]+ [a-z]+", "%d %b", DAY, false },
	{ "[a-z]+ [0-9]+", "%b %d", DAY, false },
	{ "[a-z]+", "%b", MONTH, false },
};

/* In lower case, with one space for whatever parts the words and numbers. */
static char *plain_words(const char *text)
{
	cod_autofree char *lower = cod_lower(cod_copy(text));
	if (cod_matches(lower, "[0-9-]+t[0-9:]+"))
		*strchr(lower, 't') = ' ';

	cod_autostrings struct cod_strings words = { 0 };
	cod_strings_split(&words, lower, " \t,./-");
	return cod_strings_join(cod_strings_argv(&words), " ");
}

static int64_t moment_of(struct tm parts)
{
	parts.tm_isdst = -1;
	return mktime(&parts);
}

static struct cod_period period_from(struct tm start, enum length length)
{
	struct tm end = start;
	end.tm_mday += length == DAY;
	end.tm_mon += length == MONTH;
	end.tm_year += length == YEAR;
	return (struct cod_period){ cod_max(moment_of(start), 0), cod_max(moment_of(end), 0) };
}

static bool is_in_calendar(struct tm parts)
{
	int day = parts.tm_mday;
	timegm(&parts);
	return parts.tm_mday == day && parts.tm_year >= YEAR_1970;
}

static bool read_form(const struct form *form, const char *words, struct tm today, struct cod_period *ret)
{
	struct tm parts = { .tm_year = today.tm_year, .tm_mday = 1 };
	const char *rest = cod_matches(words, form->pattern) ? strptime(words, form->format, &parts) : NULL;
	if (!rest || *rest)
		return false;

	for (int back = 0; !form->has_year && back < YEARS_BETWEEN_LEAP_DAYS_MAX; back++)
		if (!is_in_calendar(parts) || moment_of(parts) > moment_of(today))
			parts.tm_year--;

	*ret = period_from(parts, form->length);
	return is_in_calendar(parts);
}

static bool read_name(const char *words, struct tm today, struct cod_period *ret)
{
	if (cod_matches(words, "today|yesterday")) {
		today.tm_mday -= cod_equal(words, "yesterday");
		*ret = period_from(today, DAY);
		return true;
	}
	if (!cod_matches(words, "(this|last) (month|year)"))
		return false;

	enum length length = strstr(words, "year") ? YEAR : MONTH;
	int back = cod_after(words, "last") != NULL;
	today.tm_mday = 1;
	today.tm_mon = length == YEAR ? 0 : today.tm_mon - back;
	today.tm_year -= length == YEAR ? back : 0;
	*ret = period_from(today, length);
	return true;
}

/* "now", "7d", "7 days ago", or Slurm's "now-7days". */
static bool read_time_ago(const char *text, int64_t now_s, struct cod_period *ret)
{
	cod_autofree char *lower = cod_trim(cod_lower(cod_copy(text)));
	int64_t ago_s = 0;
	if (cod_matches(lower, "(now-)?[0-9.]+ ?[a-z][a-z0-9]*( ago)?")) {
		*(strstr(lower, " ago") ?: strchr(lower, '\0')) = '\0';
		if (!cod_duration_parse(cod_after(lower, "now-") ?: lower, &ago_s))
			return false;
	} else if (!cod_equal(lower, "now")) {
		return false;
	}

	ret->from_s = ret->to_s = cod_max(now_s - ago_s, 0);
	return true;
}

static bool parse(const char *text, int64_t now_s, struct cod_period *ret)
{
	struct tm today;
	tzset();
	localtime_r(&(time_t){ now_s }, &today);
	today.tm_hour = today.tm_min = today.tm_sec = 0;

	cod_autofree char *words = plain_words(text);
	for (size_t i = 0; i < COD_COUNT(forms); i++)
		if (read_form(&forms[i], words, today, ret))
			return true;
	return read_name(words, today, ret) || read_time_ago(text, now_s, ret);
}

bool cod_period_parse(const char *text, int64_t now_s, struct cod_period *ret, struct cod_error *err)
{
	if (strlen(text) <= TEXT_MAX && parse(text, now_s, ret))
		return true;

	if (cod_matches(text, "[0-9]{1,2}[-/.][0-9]{1,2}([-/.][0-9]{2,4})?"))
		return cod_fail_usage(
			err, "'%s' is read differently in different countries; write a date as YYYY-MM-DD", text);
	return cod_fail_usage(err,
	                      "'%.80s' is not a date; use one such as 2027-03-05, '2027-03-05 14:30', 2027-03, "
	                      "'5 March', yesterday, 'last month' or '7 days ago'",
	                      text);
}

char *cod_local_time_text(int64_t moment_s)
{
	char text[TEXT_MAX] = "";
	struct tm parts;
	tzset();
	if (localtime_r(&(time_t){ moment_s }, &parts))
		strftime(text, sizeof(text), "%Y-%m-%d %H:%M %Z", &parts);
	return cod_copy(text);
}

struct cod_period cod_period_this_month(int64_t now_s)
{
	struct tm now;
	gmtime_r(&(time_t){ now_s }, &now);
	struct tm first = { .tm_year = now.tm_year, .tm_mon = now.tm_mon, .tm_mday = 1 };
	return (struct cod_period){ timegm(&first), COD_NO_END_S };
}

int64_t cod_period_overlap_s(struct cod_period a, struct cod_period b)
{
	return cod_max(cod_min(a.to_s, b.to_s) - cod_max(a.from_s, b.from_s), 0);
}
