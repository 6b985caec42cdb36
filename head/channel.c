#include "head/channel.h"

#include "common/log.h"

#define PAUSE_MIN_MS (5 * COD_SECOND)
#define PAUSE_MAX_MS (10 * COD_MINUTE)
#define UNDELIVERED_MAX 20
#define UNDELIVERED_SHOWN_MS (24 * COD_HOUR)

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_channel, settings, "settings"),
	COD_FIELD(struct cod_channel, problem, "problem"),
	COD_FIELD(struct cod_channel, failing_since, "failing_since_ms"),
	COD_FIELD(struct cod_channel, retry_at, "retry_at_ms"),
	COD_LIST(struct cod_channel, undelivered, "undelivered", &cod_undelivered_schema),
	COD_FIELD(struct cod_channel, looked_at, "looked_at_ms"),
	COD_FIELD(struct cod_channel, due_at, "due_at_ms"),
	COD_FIELD(struct cod_channel, paces, "paces"),
	{ 0 },
};

const struct cod_schema cod_channel_schema = { .size = sizeof(struct cod_channel), .fields = fields };

void cod_channel_load(const char *path, const char *settings, struct cod_channel *ret)
{
	*ret = (struct cod_channel){ 0 };
	cod_schema_load(&cod_channel_schema, path, ret, &(struct cod_error){ 0 });

	char hash[COD_SHA256_HEX];
	cod_sha256(settings, strlen(settings), hash);
	if (cod_equal(hash, ret->settings))
		return;

	memcpy(ret->settings, hash, sizeof(hash));
	cod_channel_note_success(ret);
	ret->due_at = 0;
}

bool cod_channel_store(const struct cod_channel *channel, const char *path, struct cod_error *err)
{
	return cod_schema_store(&cod_channel_schema, channel, path, 0600, err);
}

void cod_channel_describe(const char *path, size_t waiting, struct cod_delivery_report *ret)
{
	*ret = (struct cod_delivery_report){ .waiting = (int64_t)waiting };
	cod_auto(cod_channel, channel);
	if (!cod_schema_load(&cod_channel_schema, path, &channel, &(struct cod_error){ 0 }))
		return;

	if (waiting > 0)
		ret->problem = cod_take(channel.problem);

	cod_autofree char *earliest = cod_time_text((cod_wall_clock_ms() - UNDELIVERED_SHOWN_MS) / COD_SECOND);
	cod_each (undelivered, channel.undelivered)
		if (strcmp(undelivered->time, earliest) >= 0)
			cod_schema_copy(&cod_undelivered_schema, undelivered, cod_list_add(&ret->undelivered));
}

void cod_channel_note_success(struct cod_channel *channel)
{
	cod_set_text(&channel->problem, NULL);
	channel->failing_since = 0;
	channel->retry_at = 0;
}

void cod_channel_note_failure(struct cod_channel *channel, const char *problem)
{
	if (!channel->problem) {
		channel->failing_since = cod_wall_clock_ms();
		cod_log("cannot deliver, and will try again: %s", problem);
	}
	cod_set_text(&channel->problem, problem);
	channel->retry_at = cod_channel_next_try(channel->failing_since);
}

void cod_channel_note_undelivered(struct cod_channel *channel, const char *to, const char *subject, const char *reason)
{
	cod_autofree char *line = cod_printable(cod_format("gave up \"%s\" for %s: %s", subject, to, reason));
	cod_log("%s", line);

	if (channel->undelivered.count >= UNDELIVERED_MAX) {
		cod_undelivered_clear(channel->undelivered.items);
		cod_list_remove(&channel->undelivered, channel->undelivered.items);
	}
	*cod_list_add(&channel->undelivered) = (struct cod_undelivered){
		.time = cod_time_text(cod_wall_clock_ms() / COD_SECOND),
		.to = cod_copy(to),
		.subject = cod_copy(subject),
		.reason = cod_copy(reason),
	};
}

int64_t cod_channel_next_try(int64_t failing_since)
{
	int64_t now = cod_wall_clock_ms();
	return now + cod_min(cod_max((now - failing_since) / 2, PAUSE_MIN_MS), PAUSE_MAX_MS);
}

bool cod_channel_is_due(int64_t moment)
{
	int64_t now = cod_wall_clock_ms();
	return moment <= now || moment > now + 2 * PAUSE_MAX_MS;
}
