#include "cluster/budget.h"

#define AMOUNT_PATTERN "([0-9]{1,9}|[0-9]{1,3}(,[0-9]{3}){1,2})(\\.[0-9]{1,6})?"
#define MONTHLY_PATTERN "(/|a|per|each|every|bythe)month|monthly"

/* In lower case, and without the spaces and hyphens that people may or may not put between the words. */
static char *squeezed(const char *words)
{
	char *text = cod_lower(cod_copy(words));
	char *end = text;
	for (const char *at = text; *at; at++)
		if (!strchr(" \t-_", *at))
			*end++ = *at;
	*end = '\0';
	return text;
}

static bool read_amount(const char *text, size_t length, double *ret)
{
	cod_autofree char *number = cod_format("%.*s", (int)length, text);
	if (!cod_matches(number, AMOUNT_PATTERN))
		return false;

	cod_autostrings struct cod_strings thousands = { 0 };
	cod_strings_split(&thousands, number, ",");
	cod_autofree char *digits = cod_strings_join(cod_strings_argv(&thousands), "");
	*ret = strtod(digits, NULL);
	return true;
}

/* Returns what follows the unit, or NULL if @words starts with none. */
static const char *read_unit(const char *words, enum cod_budget_unit *ret)
{
	static const struct {
		const char *word;
		enum cod_budget_unit unit;
	} units[] = {
		{ "cpuhour", COD_CPU_HOURS },
		{ "gpuhour", COD_GPU_HOURS },
		{ "dollar", COD_DOLLARS },
		{ "usd", COD_DOLLARS },
	};
	for (size_t i = 0; i < COD_COUNT(units); i++) {
		const char *rest = cod_after(words, units[i].word);
		if (rest) {
			*ret = units[i].unit;
			return cod_after(rest, "s") ?: rest;
		}
	}
	return NULL;
}

static bool parse(const char *text, struct cod_budget *ret)
{
	const char *after_sign = cod_after(text, "$");
	const char *number = after_sign ?: text;
	size_t length = strspn(number, "0123456789.,");
	if (!read_amount(number, length, &ret->amount))
		return false;

	cod_autofree char *words = squeezed(number + length);
	ret->unit = COD_DOLLARS;
	const char *period = after_sign ? words : read_unit(words, &ret->unit);
	ret->is_monthly = cod_matches(period, MONTHLY_PATTERN);
	return ret->is_monthly || cod_matches(period, "(inall|intotal|total)?");
}

bool cod_budget_parse(const char *text, struct cod_budget *ret, struct cod_error *err)
{
	*ret = (struct cod_budget){ 0 };
	if (!parse(text, ret))
		return cod_fail_usage(err,
		                      "'%.80s' is not valid: use an amount such as 5000 CPU-hours, 100 GPU-hours a "
		                      "month or $200 a month",
		                      text);
	return true;
}

bool cod_budget_check(const char *text, struct cod_error *err)
{
	return cod_budget_parse(text, &(struct cod_budget){ 0 }, err);
}

char *cod_budget_amount_text(double amount, enum cod_budget_unit unit)
{
	if (unit == COD_DOLLARS)
		return cod_format("$%.2f", amount);

	const char *name = unit == COD_CPU_HOURS ? "CPU-hours" : "GPU-hours";
	if (amount >= 100)
		return cod_format("%.0f %s", amount, name);
	return cod_format("%.3g %s", amount, name);
}

struct cod_rates cod_rates_of_machine(double dollars_per_hour, int cpus, int gpus)
{
	struct cod_rates rates = { 0 };
	double for_gpus = gpus > 0 ? dollars_per_hour / 2 : 0;
	if (gpus > 0)
		rates.dollars_per_gpu_hour = for_gpus / gpus;
	if (cpus > 0)
		rates.dollars_per_cpu_hour = (dollars_per_hour - for_gpus) / cpus;
	return rates;
}
