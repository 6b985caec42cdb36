#include "cluster/health.h"

#include "common/clock.h"

static const char *const verdict_names[] = {
	[COD_HEALTH_UNKNOWN] = "",
	[COD_HEALTH_GOOD] = "good",
	[COD_HEALTH_MOUNT] = "mount",
	[COD_HEALTH_DISK] = "disk",
	[COD_HEALTH_HOST_DISK] = "host-disk",
	[COD_HEALTH_GPU] = "gpu",
	[COD_HEALTH_SCRIPT] = "script",
	NULL,
};

static const char *const owner_names[] = {
	[COD_OWNER_AWAY] = "",
	[COD_OWNER_PRESENT] = "present",
	[COD_OWNER_COMPUTING] = "computing",
	NULL,
};

static void make_one_line(char *text)
{
	for (char *at = cod_printable(text); *at; at++)
		if (*at == '\t' || *at == '\n')
			*at = ' ';
}

static bool complete(void *object, struct cod_error *err)
{
	(void)err;
	struct cod_health *health = object;
	if (!cod_health_is_bad(health))
		health->reason[0] = '\0';
	make_one_line(health->reason);
	return true;
}

static const struct cod_field fields[] = {
	COD_ENUM(struct cod_health, verdict, "verdict", verdict_names),
	COD_FIELD(struct cod_health, reason, "reason"),
	COD_ENUM(struct cod_health, owner, "owner", owner_names),
	{ 0 },
};
const struct cod_schema cod_health_schema = { .size = sizeof(struct cod_health),
	                                      .fields = fields,
	                                      .complete = complete };

bool cod_health_fail(struct cod_health *health, enum cod_health_verdict verdict, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(health->reason, sizeof(health->reason), format, arguments);
	va_end(arguments);

	make_one_line(health->reason);
	health->verdict = verdict;
	return false;
}

int64_t cod_health_interval_ms(const struct cod_group *group)
{
	return (group->health_interval_s ?: 60) * COD_SECOND;
}

int64_t cod_health_timeout_ms(const struct cod_group *group)
{
	return (group->health_timeout_s ?: 30) * COD_SECOND;
}

int64_t cod_owner_quiet_ms(const struct cod_group *group)
{
	return (group->owner_quiet_s ?: 600) * COD_SECOND;
}
