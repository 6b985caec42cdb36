/*
 * Sends what waits in the spool. A relay's owner takes a flood for spam, so each user's mail has a pace, and letters
 * that outrun it go out together as a digest.
 */
#include "head/chores/mail.h"

#include "common/file.h"
#include "common/map.h"
#include "head/channel.h"
#include "head/directory/users.h"
#include "head/mail/smtp.h"
#include "head/mail/spool.h"
#include "head/pace.h"

#define STATE_PATH COD_MAIL_FOLDER "/channel.json"
#define ROUND_MS COD_MINUTE /* after which no further letter is begun */
#define LOCK_WAIT_MS (3 * COD_MINUTE)
#define LOOK_AGAIN_MS (10 * COD_MINUTE)

static const struct cod_pace users_pace = { .burst = 30, .interval_ms = COD_MINUTE };

struct round {
	const struct cod_spec *spec;
	struct cod_channel channel;
	struct cod_users of_directory;
	struct cod_map users;
	struct cod_smtp *smtp;
	int64_t ends_at;
	bool is_relay_down;
};

/* A letter that is due, with an address as its recipient. */
struct item {
	const struct cod_spool_entry *entry;
	struct cod_letter letter;
};

struct items {
	struct item *items;
	size_t count;
};

static void round_free(struct round *self)
{
	cod_smtp_freep(&self->smtp);
	cod_map_free(&self->users);
	cod_users_clear(&self->of_directory);
	cod_channel_clear(&self->channel);
}

static void items_free(struct items *items)
{
	cod_each (item, *items)
		cod_letter_clear(&item->letter);
	free(items->items);
}

static void load_channel(const struct cod_spec *spec, struct cod_channel *ret)
{
	cod_autofree char *settings = spec->mail ? cod_schema_dump(&cod_mail_schema, spec->mail) : NULL;
	cod_channel_load(STATE_PATH, settings ?: "", ret);
}

static bool may_go_on(const struct round *self)
{
	return !self->is_relay_down && cod_now_ms() < self->ends_at && !cod_interrupted();
}

static void come_back_at(struct round *self, int64_t moment)
{
	self->channel.due_at = cod_min(self->channel.due_at, moment);
}

static void give_up(struct round *self, const struct cod_spool_entry *entry, const char *reason)
{
	cod_auto(cod_letter, letter);
	cod_schema_load(&cod_letter_schema, entry->path, &letter, &(struct cod_error){ 0 });
	cod_channel_note_undelivered(&self->channel, letter.to ?: "someone", letter.subject ?: "a mail", reason);
	unlink(entry->path);
}

static bool is_overdue(const struct cod_spool_entry *entry)
{
	return cod_wall_clock_ms() - entry->added_ms > COD_DELIVERY_PATIENCE_MS;
}

static void defer(struct round *self, const struct cod_spool_entry *entry, const char *reason)
{
	if (is_overdue(entry)) {
		give_up(self, entry, reason);
		return;
	}

	int64_t due_at = cod_channel_next_try(entry->added_ms);
	cod_spool_defer(entry, due_at);
	come_back_at(self, due_at);
}

/* Slurm gives the name of the job's user where there was no --mail-user. */
static void take(struct round *self, const struct cod_spool_entry *entry, struct items *items)
{
	struct cod_error err;
	struct cod_letter letter;
	if (!cod_schema_load(&cod_letter_schema, entry->path, &letter, &err)) {
		give_up(self, entry, err.message);
		return;
	}

	const struct cod_user *user = cod_map_get(&self->users, letter.to);
	if (user && user->email)
		cod_set_text(&letter.to, user->email);
	if (cod_letter_is_address(letter.to)) {
		*cod_list_add(items) = (struct item){ entry, letter };
		return;
	}

	cod_letter_clear(&letter);
	give_up(self, entry, "that is neither an address nor a user who has an email");
}

/* Slurm's subjects have the job, its state, its exit code and its run time. */
static struct cod_letter make_digest(const struct round *self, const struct items *batch)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes body = { 0 };
	cod_each (item, *batch) {
		cod_autofree char *time = cod_time_text(item->letter.time_s);
		cod_autofree char *line = cod_format("%s  %s\n", time, item->letter.subject);
		cod_bytes_append(&body, line, strlen(line));
	}

	cod_autofree char *subject = cod_format("Slurm: %zu messages about jobs on %s", batch->count, self->spec->name);
	return cod_letter_make(batch->items[0].letter.to, subject, body.data);
}

static int64_t pace_of(const struct round *self, const char *sender)
{
	const struct cod_named_number *pace = cod_named_numbers_find(&self->channel.paces, sender);
	return pace ? pace->value : 0;
}

/* The alerts have a pace of their own. */
static int64_t allowance_of(const struct round *self, const char *sender)
{
	if (cod_equal(sender, COD_SENDER_OF_ALERTS))
		return INT64_MAX;
	return cod_pace_allowance(&users_pace, pace_of(self, sender));
}

static void report_overflow(struct round *self, const char *sender, const char *to, int64_t count)
{
	cod_autofree char *subject = cod_format("%lld message%s", (long long)count, cod_plural(count));
	cod_channel_note_undelivered(&self->channel, to, subject, "too many were waiting already");
	cod_spool_forget_overflow(sender);
}

/* Sends as one mail the letters of @batch, which have the same sender and recipient. */
static void send_batch(struct round *self, const struct items *batch)
{
	const char *sender = batch->items[0].entry->sender;
	cod_auto(cod_letter, letter);
	if (batch->count > 1)
		letter = make_digest(self, batch);
	else
		cod_schema_copy(&cod_letter_schema, &batch->items[0].letter, &letter);

	int64_t overflow = cod_spool_overflow(sender);
	if (overflow > 0)
		cod_append(&letter.body, "\nFurther messages were dropped, as too many were waiting: %lld.\n",
		           (long long)overflow);

	struct cod_error err;
	enum cod_smtp_outcome outcome = cod_smtp_send(self->smtp, &letter, &err);
	if (outcome == COD_SMTP_RELAY_DOWN) {
		self->is_relay_down = !cod_interrupted();
		if (self->is_relay_down)
			cod_channel_note_failure(&self->channel, err.message);
		return;
	}

	cod_channel_note_success(&self->channel);
	cod_named_numbers_set(&self->channel.paces, sender, cod_pace_spend(&users_pace, pace_of(self, sender)));
	if (outcome == COD_SMTP_REFUSED)
		cod_channel_note_undelivered(&self->channel, letter.to, letter.subject, err.message);
	if (outcome == COD_SMTP_SENT && overflow > 0)
		report_overflow(self, sender, letter.to, overflow);

	cod_each (item, *batch) {
		if (outcome == COD_SMTP_DEFERRED)
			defer(self, item->entry, err.message);
		else
			unlink(item->entry->path);
	}
}

/* Moves the oldest letter into @batch, and with @gathers all the others for its recipient. */
static void split_off(struct items *items, bool gathers, struct items *batch)
{
	const char *to = items->items[0].letter.to;
	size_t kept = 0;
	cod_each (item, *items) {
		if (batch->count == 0 || (gathers && cod_equal(item->letter.to, to)))
			*cod_list_add(batch) = *item;
		else
			items->items[kept++] = *item;
	}
	items->count = kept;
}

/* @entries are those of one sender. */
static void serve_sender(struct round *self, const struct cod_spool_entries *entries)
{
	const char *sender = entries->items[0].sender;
	if (allowance_of(self, sender) == 0) {
		come_back_at(self, cod_pace_next(&users_pace, pace_of(self, sender)));
		return;
	}

	cod_cleanup(items_free) struct items items = { 0 };
	cod_each (entry, *entries) {
		if (cod_channel_is_due(entry->due_ms))
			take(self, entry, &items);
		else
			come_back_at(self, entry->due_ms);
	}

	bool gathers = (int64_t)items.count > allowance_of(self, sender);
	while (items.count > 0 && may_go_on(self) && allowance_of(self, sender) > 0) {
		cod_cleanup(items_free) struct items batch = { 0 };
		split_off(&items, gathers, &batch);
		send_batch(self, &batch);
	}
	if (items.count > 0)
		come_back_at(self, 0);
}

/* It goes from the end, as the alerts sort after the uids. */
static void serve_all(struct round *self, const struct cod_spool_entries *entries)
{
	for (size_t end = entries->count; end > 0 && may_go_on(self);) {
		size_t start = end - 1;
		while (start > 0 && cod_equal(entries->items[start - 1].sender, entries->items[start].sender))
			start--;
		serve_sender(self, &(struct cod_spool_entries){ entries->items + start, end - start });
		end = start;
	}
	if (!may_go_on(self))
		come_back_at(self, 0);

	/* Nothing is given up for its age without a try, as the cluster may just have been stopped. */
	cod_each (entry, *entries)
		if (self->is_relay_down && is_overdue(entry) && cod_file_exists(entry->path))
			give_up(self, entry, self->channel.problem);
}

static void forget_full_paces(struct cod_named_numbers *paces)
{
	for (size_t i = paces->count; i > 0; i--) {
		struct cod_named_number *pace = &paces->items[i - 1];
		if (cod_pace_debt_ms(&users_pace, pace->value) > 0)
			continue;
		free(pace->name);
		cod_list_remove(paces, pace);
	}
}

static bool run(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autoclose int lock = -1;
	if (!cod_file_lock(COD_MAIL_FOLDER, "the sending of mail", LOCK_WAIT_MS, &lock, err))
		return false;

	cod_cleanup(round_free) struct round self = { .spec = spec, .ends_at = cod_now_ms() + ROUND_MS };
	load_channel(spec, &self.channel);
	self.channel.looked_at = cod_wall_clock_ms();
	self.channel.due_at = self.channel.looked_at + LOOK_AGAIN_MS;
	forget_full_paces(&self.channel.paces);

	cod_cleanup(cod_spool_entries_free) struct cod_spool_entries entries = { 0 };
	cod_spool_list(&entries);
	if (spec->mail) {
		self.smtp = cod_smtp_new(spec);
		cod_map_index(&self.users, spec->users, name);
		cod_directory_users_list(spec, &self.of_directory);
		cod_map_index(&self.users, self.of_directory, name);
		serve_all(&self, &entries);
	} else {
		cod_each (entry, entries)
			give_up(&self, entry, "the cluster no longer has a relay");
	}
	return cod_channel_store(&self.channel, STATE_PATH, err);
}

/* A folder's time is taken in whole seconds, so a change just before the last look counts too. */
static bool is_wanted(const struct cod_spec *spec)
{
	struct stat spool;
	if (stat(COD_MAIL_SPOOL, &spool) < 0)
		return false;

	cod_auto(cod_channel, channel);
	load_channel(spec, &channel);
	if (!cod_channel_is_due(channel.retry_at))
		return false;

	bool has_changed = spool.st_mtime + 1 >= channel.looked_at / COD_SECOND;
	return (has_changed || cod_channel_is_due(channel.due_at)) && cod_spool_count() > 0;
}

const struct cod_chore cod_mail_chore = {
	.name = "mail",
	.period_ms = COD_SECOND,
	.timeout_ms = 3 * COD_MINUTE,
	.is_wanted = is_wanted,
	.run = run,
};

void cod_mail_describe(struct cod_delivery_report *ret)
{
	cod_channel_describe(STATE_PATH, cod_spool_count(), ret);
}
