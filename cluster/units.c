#include "cluster/units.h"

#include "common/clock.h"
#include "common/text.h"

#include <ctype.h>

#define MINUTE ((int64_t)60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define MB_IN_GB ((int64_t)1024)

#define BLANKS " \t"
#define DIGITS "0123456789"
#define WHOLE_DIGITS_MAX 9
#define FRACTION_DIGITS_MAX 6

struct unit {
	const char *const *names;
	int64_t size;
};

/* Each table goes from the largest unit to the smallest, and ends with a row that has no names. */
static const struct unit time_units[] = {
	{ COD_ARGV("w", "wk", "wks", "week", "weeks"), 7 * DAY },
	{ COD_ARGV("d", "day", "days"), DAY },
	{ COD_ARGV("h", "hr", "hrs", "hour", "hours"), HOUR },
	{ COD_ARGV("m", "min", "mins", "minute", "minutes"), MINUTE },
	{ COD_ARGV("s", "sec", "secs", "second", "seconds"), 1 },
	{ 0 },
};

static const struct unit size_units[] = {
	{ COD_ARGV("t", "tb", "ti", "tib", "terabyte", "terabytes"), 1024 * MB_IN_GB },
	{ COD_ARGV("g", "gb", "gi", "gib", "gigabyte", "gigabytes", ""), MB_IN_GB },
	{ COD_ARGV("m", "mb", "mi", "mib", "megabyte", "megabytes"), 1 },
	{ 0 },
};

static int64_t divide_rounding_up(int64_t dividend, int64_t divisor)
{
	return (dividend + divisor - 1) / divisor;
}

static const struct unit *find_unit(const struct unit *units, const char *word, size_t length)
{
	for (const struct unit *unit = units; unit->names; unit++)
		for (const char *const *name = unit->names; *name; name++)
			if (strlen(*name) == length && strncasecmp(*name, word, length) == 0)
				return unit;
	return NULL;
}

/* Reads a number and one of @units at *@cursor, and moves past them. Returns that unit, or NULL. */
static const struct unit *read_amount(const char **cursor, const struct unit *units, int64_t *ret_amount)
{
	const char *at = *cursor;
	size_t whole_digits = strspn(at, DIGITS);
	size_t fraction_digits = at[whole_digits] == '.' ? strspn(at + whole_digits + 1, DIGITS) : 0;
	if (whole_digits + fraction_digits == 0 || whole_digits > WHOLE_DIGITS_MAX ||
	    fraction_digits > FRACTION_DIGITS_MAX)
		return NULL;

	/* This is done in integers, since 1.1 * 3600 is a little more than 3960 in floating point. */
	int64_t whole = strtoll(at, NULL, 10);
	int64_t numerator = 0;
	int64_t denominator = 1;
	at += whole_digits + (fraction_digits > 0);
	for (size_t i = 0; i < fraction_digits; i++, at++) {
		numerator = numerator * 10 + (*at - '0');
		denominator *= 10;
	}

	at += strspn(at, BLANKS);
	size_t letters = 0;
	while (isalpha((unsigned char)at[letters]))
		letters++;
	const struct unit *unit = find_unit(units, at, letters);
	if (!unit)
		return NULL;
	*cursor = at + letters;
	*ret_amount = whole * unit->size + divide_rounding_up(numerator * unit->size, denominator);
	return unit;
}

/* Slurm's [DAYS-]HOURS:MINUTES:SECONDS. Its shorter forms are left out, as 04:00 could be hours or minutes. */
static int64_t clock_seconds(const char *text)
{
	const char *hyphen = strchr(text, '-');
	char *end;
	int64_t seconds = hyphen ? strtoll(text, NULL, 10) * DAY : 0;
	seconds += strtoll(hyphen ? hyphen + 1 : text, &end, 10) * HOUR;
	seconds += strtoll(end + 1, &end, 10) * MINUTE;
	return seconds + strtoll(end + 1, NULL, 10);
}

bool cod_duration_parse(const char *text, int64_t *ret_seconds)
{
	size_t digits = strspn(text, DIGITS);
	if (digits <= WHOLE_DIGITS_MAX && !text[digits])
		return cod_parse_integer(text, 0, INT32_MAX, ret_seconds);
	if (strchr(text, ':') && cod_matches(text, "([0-9]{1,4}-)?[0-9]{1,6}(:[0-5][0-9]){2}")) {
		*ret_seconds = clock_seconds(text);
		return true;
	}

	/* Each unit must be smaller than the one before it, so that a slip such as 1m30m is not added up. */
	int64_t total = 0;
	for (const struct unit *allowed = time_units; *text; text += strspn(text, BLANKS ",")) {
		int64_t amount;
		const struct unit *unit = read_amount(&text, allowed, &amount);
		if (!unit)
			return false;
		total += amount;
		allowed = unit + 1;
	}
	*ret_seconds = total;
	return true;
}

char *cod_duration_text(int64_t seconds)
{
	if (seconds > 10 * MINUTE && seconds % MINUTE != 0)
		return cod_span_text(seconds);

	const struct unit *unit = find_unit(time_units, "d", 1);
	while (unit->size > 1 && (seconds == 0 || seconds % unit->size != 0))
		unit++;
	return cod_format("%lld%s", (long long)(seconds / unit->size), unit->names[0]);
}

char *cod_age_text(int64_t seconds)
{
	const struct unit *unit = find_unit(time_units, "d", 1);
	while (unit->size > 1 && seconds < 2 * unit->size)
		unit++;
	return cod_format("%lld%s", (long long)(seconds / unit->size), unit->names[0]);
}

int64_t cod_time_limit_minutes(const char *limit)
{
	int64_t seconds = 0;
	if (limit[strspn(limit, DIGITS ":-")])
		return cod_duration_parse(limit, &seconds) ? divide_rounding_up(seconds, MINUTE) : INT64_MAX;

	/* Slurm starts with hours after a count of days or before two colons, and otherwise with minutes. */
	const char *hyphen = strchr(limit, '-');
	int64_t unit = hyphen || strchr(limit, ':') != strrchr(limit, ':') ? HOUR : MINUTE;
	if (hyphen)
		seconds = strtoll(limit, NULL, 10) * DAY;
	for (const char *at = hyphen ? hyphen + 1 : limit; at; unit /= 60) {
		seconds += strtoll(at, NULL, 10) * unit;
		at = cod_after(at + strspn(at, DIGITS), ":");
	}
	return divide_rounding_up(seconds, MINUTE);
}

bool cod_size_parse(const char *text, int64_t *ret_gb)
{
	int64_t megabytes;
	if (!read_amount(&text, size_units, &megabytes) || *text)
		return false;
	*ret_gb = divide_rounding_up(megabytes, MB_IN_GB);
	return true;
}
