#include "launcher/ops/user_roster.h"

#include "cluster/key_list.h"
#include "cluster/ssh_keys.h"
#include "common/map.h"
#include "launcher/ops/roster_cells.h"
#include "launcher/ops/roster_columns.h"

#define KEYS_PER_USER_MAX 100
#define NAMES_PER_CELL_MAX 100
/* Canvas puts these among the students. */
#define NO_PERSON "Points Possible|Student, Test|Test Student"

static const struct cod_field bad_row_fields[] = {
	COD_FIELD(struct cod_bad_row, row, "row", .always = true),
	COD_FIELD(struct cod_bad_row, problem, "problem", .always = true),
	{ 0 },
};
const struct cod_schema cod_bad_row_schema = { .size = sizeof(struct cod_bad_row), .fields = bad_row_fields };

void cod_bad_rows_add(struct cod_bad_rows *rows, int64_t row, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *problem = cod_printable(cod_vformat(format, arguments));
	va_end(arguments);

	for (char *at = problem; (at = strpbrk(at, "\n\t"));)
		*at = ' ';
	*cod_list_add(rows) = (struct cod_bad_row){ row, problem };
}

void cod_user_roster_free(struct cod_user_roster *roster)
{
	cod_each (entry, roster->users)
		cod_user_clear(&entry->user);
	free(roster->users.items);
	cod_schema_clear_list(&cod_bad_row_schema, &roster->bad_rows);
	cod_strings_free(&roster->ignored_columns);
	cod_strings_free(&roster->notes);
	*roster = (struct cod_user_roster){ 0 };
}

struct reading {
	struct cod_user_roster *roster;
	struct cod_roster_columns columns;
	struct cod_key_batch keys;
	const struct cod_sheet_row *row; /* the one that is being read */
};

static void reading_free(struct reading *self)
{
	cod_roster_columns_free(&self->columns);
	cod_key_batch_free(&self->keys);
}

/* "" for a blank one. */
static const char *cell(const struct reading *self, enum cod_column_kind kind)
{
	const char *text = cod_roster_columns_cell(&self->columns, self->row, kind);
	return cod_roster_cell_is_blank(text) ? "" : text;
}

static bool set(const char *key, const char *text, struct cod_user *user, struct cod_error *err)
{
	if (*text && !cod_option_set(cod_user_option(key), text, user, err))
		return cod_fail_within(err, "%s", key);
	return true;
}

static bool read_login(struct reading *self, struct cod_user *user, struct cod_error *err)
{
	bool has_logins = cod_roster_columns_have(&self->columns, COD_COLUMN_LOGIN);
	cod_autofree char *login =
		cod_roster_cell_address(cell(self, has_logins ? COD_COLUMN_LOGIN : COD_COLUMN_EMAIL));
	if (!*login)
		return cod_fail_usage(err, "it has no %s", has_logins ? "username" : "e-mail address");

	login[strcspn(login, "@")] = '\0';
	if (!cod_user_check_name(cod_lower(login), err))
		return false;

	user->name = cod_take(login);
	return true;
}

static bool read_email(struct reading *self, struct cod_user *user, struct cod_error *err)
{
	const char *text = cell(self, COD_COLUMN_EMAIL);
	if (!*text && strchr(cell(self, COD_COLUMN_LOGIN), '@'))
		text = cell(self, COD_COLUMN_LOGIN);

	cod_autofree char *address = cod_roster_cell_address(text);
	return set("email", address, user, err);
}

/* Null and None are people's names too, so these cells are taken as they are. */
static char *full_name(const struct reading *self)
{
	const struct cod_roster_columns *columns = &self->columns;
	return cod_roster_cell_name(cod_roster_columns_cell(columns, self->row, COD_COLUMN_NAME),
	                            cod_roster_columns_cell(columns, self->row, COD_COLUMN_FIRST_NAME),
	                            cod_roster_columns_cell(columns, self->row, COD_COLUMN_LAST_NAME));
}

static bool read_name(struct reading *self, struct cod_user *user, struct cod_error *err)
{
	cod_autofree char *name = full_name(self);
	return cod_roster_cell_is_blank(name) || set("full-name", name, user, err);
}

static bool add_keys(struct reading *self, const char *text, struct cod_user *user, struct cod_error *err)
{
	cod_autofree char *lines = NULL;
	if (!cod_roster_cell_keys(text, &lines, err))
		return false;

	cod_autostrings struct cod_strings keys = { 0 };
	if (!cod_key_batch_parse(&self->keys, lines, &keys, err))
		return false;
	if (user->ssh_keys.count + keys.count > KEYS_PER_USER_MAX)
		return cod_fail_usage(err, "a row can have up to %d keys", KEYS_PER_USER_MAX);

	cod_each (key, keys)
		cod_keys_put(&user->ssh_keys, *key);
	return true;
}

static bool read_keys(struct reading *self, struct cod_user *user, struct cod_error *err)
{
	for (size_t i = 0; i < self->row->cells.count; i++) {
		const char *text = self->row->cells.items[i];
		if (self->columns.kinds[i] != COD_COLUMN_SSH_KEY || cod_roster_cell_is_blank(text))
			continue;
		if (!add_keys(self, text, user, err))
			return cod_fail_within(err, "ssh-key");
	}
	return true;
}

static bool set_list(const char *key, const char *text, struct cod_user *user, struct cod_error *err)
{
	cod_autostrings struct cod_strings parts = { 0 };
	cod_strings_split(&parts, text, ",;|\n");
	if (parts.count > NAMES_PER_CELL_MAX)
		return cod_fail_usage(err, "%s: a row can name up to %d", key, NAMES_PER_CELL_MAX);

	cod_autostrings struct cod_strings names = { 0 };
	cod_each (part, parts)
		if (*cod_trim(*part))
			cod_strings_add_once(&names, cod_lower(cod_trim(*part)));

	cod_autofree char *list = cod_strings_join(cod_strings_argv(&names), ",");
	return set(key, list, user, err);
}

static bool read_accounts(struct reading *self, struct cod_user *user, struct cod_error *err)
{
	return set_list("account", cell(self, COD_COLUMN_ACCOUNT), user, err);
}

static bool read_projects(struct reading *self, struct cod_user *user, struct cod_error *err)
{
	return set_list("projects", cell(self, COD_COLUMN_PROJECTS), user, err);
}

static bool read_expiry(struct reading *self, struct cod_user *user, struct cod_error *err)
{
	const char *text = cell(self, COD_COLUMN_EXPIRES);
	if (!*text || strcasecmp(text, "never") == 0)
		return true;

	cod_autofree char *date = NULL;
	if (!cod_roster_cell_date(text, &date, err))
		return cod_fail_within(err, "expires");
	return set("expires", date, user, err);
}

static bool repeats_header(const struct reading *self)
{
	const struct cod_strings *headings = &self->columns.headings;
	if (self->row->cells.count != headings->count)
		return false;

	for (size_t i = 0; i < headings->count; i++)
		if (strcasecmp(self->row->cells.items[i], headings->items[i]) != 0)
			return false;
	return true;
}

static bool is_about_someone(const struct reading *self)
{
	cod_autofree char *name = full_name(self);
	if (cod_matches(name, NO_PERSON) || repeats_header(self))
		return false;

	const char *first = self->row->cells.items[0];
	if (*first == '#' && (self->columns.kinds[0] != COD_COLUMN_IGNORED || self->row->cells.count == 1))
		return false;

	for (size_t i = 0; i < self->row->cells.count; i++)
		if (self->columns.kinds[i] != COD_COLUMN_IGNORED &&
		    !cod_roster_cell_is_blank(self->row->cells.items[i]))
			return true;
	return false;
}

/* Each cell is looked at, so that one run shows all that has to be mended. */
static void read_row(struct reading *self)
{
	static bool (*const readers[])(struct reading *, struct cod_user *, struct cod_error *) = {
		read_login, read_name, read_email, read_keys, read_accounts, read_projects, read_expiry,
	};

	struct cod_bad_rows *bad_rows = &self->roster->bad_rows;
	int64_t number = self->row->number;
	if (self->row->cells.count > self->columns.headings.count) {
		cod_bad_rows_add(bad_rows, number,
		                 "it has %zu cells, and the header %zu; give each column a heading, and put a cell "
		                 "that has the separator in it in quotation marks",
		                 self->row->cells.count, self->columns.headings.count);
		return;
	}

	size_t bad_before = bad_rows->count;
	struct cod_user user = { 0 };
	for (size_t i = 0; i < COD_COUNT(readers); i++) {
		struct cod_error problem;
		if (!readers[i](self, &user, &problem))
			cod_bad_rows_add(bad_rows, number, "%s", problem.message);
	}

	if (bad_rows->count == bad_before)
		*cod_list_add(&self->roster->users) = (struct cod_roster_user){ number, user };
	else
		cod_user_clear(&user);
}

static void read_rows(struct reading *self, const struct cod_sheet *sheet)
{
	cod_autostrings struct cod_strings skipped = { 0 };
	cod_each (row, *sheet) {
		self->row = row;
		if (row->number <= self->columns.header_row)
			continue;

		if (is_about_someone(self))
			read_row(self);
		else
			cod_strings_addf(&skipped, "%lld", (long long)row->number);
	}
	self->row = NULL;

	cod_autofree char *numbers = cod_strings_join(cod_strings_argv(&skipped), ", ");
	if (skipped.count > 0)
		cod_strings_addf(&self->roster->notes, "These rows name no person, and are skipped: %s.", numbers);
}

static bool has_any(const struct cod_strings *keys, const struct cod_map *rejected)
{
	cod_each (key, *keys)
		if (cod_map_get(rejected, cod_ssh_key_without_options(*key)))
			return true;
	return false;
}

/* A student is listed once for each section. Such rows may differ only in what adds up. */
static bool merge_twins(struct cod_user *first, const struct cod_user *second)
{
	for (const char *const *key = COD_ARGV("full-name", "email", "ssh-key", "expires"); *key; key++)
		if (!cod_field_equal(&cod_user_option(*key)->field, first, second))
			return false;

	cod_each (account, second->accounts)
		cod_strings_add_once(&first->accounts, *account);
	cod_each (project, second->projects)
		cod_strings_add_once(&first->projects, *project);
	return true;
}

/* Takes out the users who have a key that is among @rejected, or whom an earlier row has. */
static void sift_users(struct cod_user_roster *roster, const struct cod_map *rejected)
{
	cod_automap struct cod_map seen = { 0 };
	size_t kept = 0;
	cod_each (entry, roster->users) {
		struct cod_roster_user *twin = cod_map_get(&seen, entry->user.name);
		if (has_any(&entry->user.ssh_keys, rejected)) {
			cod_bad_rows_add(&roster->bad_rows, entry->row,
			                 "ssh-key: ssh-keygen rejects this key, which is cut off, damaged or too weak");
		} else if (!twin) {
			roster->users.items[kept] = *entry;
			cod_map_put(&seen, entry->user.name, &roster->users.items[kept++]);
			continue;
		} else if (!merge_twins(&twin->user, &entry->user)) {
			cod_bad_rows_add(&roster->bad_rows, entry->row,
			                 "row %lld has the username %s too, with another name, address, key or date",
			                 (long long)twin->row, twin->user.name);
		}
		cod_user_clear(&entry->user);
	}
	roster->users.count = kept;
}

static bool is_plain_text(const char *text)
{
	return cod_option_check_text(cod_user_option("full-name"), text, &(struct cod_error){ 0 });
}

static void describe_columns(const struct cod_roster_columns *columns, struct cod_user_roster *roster)
{
	for (size_t i = 0; i < columns->headings.count; i++) {
		const char *heading = columns->headings.items[i];
		if (columns->kinds[i] == COD_COLUMN_IGNORED && is_plain_text(heading))
			cod_strings_add(&roster->ignored_columns, heading);
		else if (columns->kinds[i] == COD_COLUMN_IGNORED)
			cod_strings_addf(&roster->ignored_columns, "column %zu", i + 1);
	}

	if (!cod_roster_columns_have(columns, COD_COLUMN_LOGIN))
		cod_strings_add(&roster->notes,
		                "No column has usernames, so each is the part of the e-mail address before the @.");
}

bool cod_user_roster_read(const struct cod_bytes *file, struct cod_user_roster *ret, struct cod_error *err)
{
	cod_autofree char *text = NULL;
	bool is_guess;
	if (!cod_sheet_decode(file, &text, &is_guess, err))
		return false;
	if (is_guess)
		cod_strings_add(&ret->notes, "The file is not in UTF-8, and was read as Windows-1252. If a name looks "
		                             "wrong, save the sheet as CSV UTF-8.");

	cod_cleanup(reading_free) struct reading self = { .roster = ret };
	if (!cod_roster_columns_find(text, &self.columns, err))
		return false;

	cod_cleanup(cod_sheet_free) struct cod_sheet sheet = { 0 };
	if (!cod_sheet_parse(text, self.columns.separator, 0, &sheet, err))
		return false;

	describe_columns(&self.columns, ret);
	read_rows(&self, &sheet);
	if (ret->users.count == 0 && ret->bad_rows.count == 0)
		return cod_fail_usage(err, "it has no users below its header, which is row %lld",
		                      (long long)self.columns.header_row);

	cod_autostrings struct cod_strings rejected = { 0 };
	if (!cod_key_batch_list_rejected(&self.keys, &rejected, err))
		return false;

	cod_automap struct cod_map is_rejected = { 0 };
	cod_map_put_strings(&is_rejected, &rejected);
	sift_users(ret, &is_rejected);
	return true;
}
