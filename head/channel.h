/* What the head remembers of a way out, be it the relay or the webhook: when to try again, and what was given up. */
#pragma once

#include "cluster/delivery_report.h"
#include "common/clock.h"
#include "common/crypto.h"

/* What has failed for this long is given up. */
#define COD_DELIVERY_PATIENCE_MS (5 * (24 * COD_HOUR))

/* Times are milliseconds since 1970. */
struct cod_channel {
	char settings[COD_SHA256_HEX]; /* a hash of those with which it was last tried */
	char *problem;                 /* NULL unless that try has failed */
	int64_t failing_since, retry_at;
	struct cod_undelivered_list undelivered;

	/* Only mail has these. */
	int64_t looked_at;              /* at the spool */
	int64_t due_at;                 /* the first of the letters that were left there then */
	struct cod_named_numbers paces; /* by sender; see head/pace.h */
};

COD_DEFINE_CLEAR(cod_channel)

/*
 * A file that is missing or damaged gives zeros. If @settings, any text that stands for the channel's, are not those of
 * the last try, its failure is forgotten and all is due.
 */
void cod_channel_load(const char *path, const char *settings, struct cod_channel *ret);
bool cod_channel_store(const struct cod_channel *channel, const char *path, struct cod_error *err);
/* @waiting is how many things there are to send. */
void cod_channel_describe(const char *path, size_t waiting, struct cod_delivery_report *ret);

void cod_channel_note_success(struct cod_channel *channel);
void cod_channel_note_failure(struct cod_channel *channel, const char *problem);
void cod_channel_note_undelivered(struct cod_channel *channel, const char *to, const char *subject, const char *reason);

/* When to try again what has failed since @failing_since. The pause grows with that time, up to ten minutes. */
int64_t cod_channel_next_try(int64_t failing_since);
/* Whether @moment has come. One that is further off than any pause was set by a wrong clock, and so has come too. */
bool cod_channel_is_due(int64_t moment);
