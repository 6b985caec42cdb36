#include "launcher/ops/roster_columns.h"

#include <ctype.h>

#define HEADER_WITHIN_ROWS 30
#define HEADING_MAX 200

/*
 * Headings are compared by their ASCII letters and digits alone, so "Prénom" is "prnom". Of two columns of one kind,
 * the one whose row comes first here is taken: Canvas has both a "SIS Login ID" and a numeric "User ID".
 */
static const struct heading {
	enum cod_column_kind kind;
	const char *pattern;
} headings[] = {
	{ COD_COLUMN_LOGIN, "(cluster|unix|linux|preferred|desired)?(username|login|loginname)s?" },
	{ COD_COLUMN_LOGIN, "(sis|user)?loginid|userlogin|netid|logonname|samaccountname|benutzername|anmeldename|"
	                    "nomdutilisateur|nombredeusuario|nomedeusurio|nomeutente|gebruikersnaam" },
	{ COD_COLUMN_LOGIN, "user|benutzer|(benutzer)?kennung|identifiant|usuario" },
	{ COD_COLUMN_LOGIN, "userid|uid" },
	{ COD_COLUMN_NAME, "(full|real|display|student)name|vollstndigername|nomcomplet|nombrecompleto" },
	{ COD_COLUMN_NAME, "name|nom|nombre|nome|naam" },
	{ COD_COLUMN_NAME, "student|participant|sortablename" },
	{ COD_COLUMN_FIRST_NAME, "(first|given|fore)names?|first|vorname|pre?nom|voornaam" },
	{ COD_COLUMN_LAST_NAME, "(last|family|sur)name|last|(nach|familien)name|nomdefamille|apellidos?|cognome|"
	                        "sobrenome|achternaam" },
	{ COD_COLUMN_EMAIL, "e?mail(address|adresse|adres)?|(adresse|adressede)?(courriel|e?mail)|"
	                    "(direccinde)?correo(electrnico)?" },
	{ COD_COLUMN_EMAIL, "(student|user|primary|campus|university|school|work)email(address)?" },
	{ COD_COLUMN_SSH_KEY, "(.*(ssh|public|pub|authorized)keys?|keys?|ssh|sshschlssel|cle?ssh|clavessh)[0-9]*" },
	{ COD_COLUMN_ACCOUNT, "(slurm)?accounts?" },
	{ COD_COLUMN_PROJECTS, "projects?" },
	{ COD_COLUMN_EXPIRES, "expires?(on|at)?|(expiry|expiration)(date)?|validuntil|ablaufdatum|gltigbis" },
};

void cod_roster_columns_free(struct cod_roster_columns *columns)
{
	cod_strings_free(&columns->headings);
}

/* A form's heading may be a question, with a hint in brackets. NULL for one that cod does not know. */
static const struct heading *look_up(const char *text)
{
	if (strlen(text) > HEADING_MAX)
		return NULL;

	char letters[HEADING_MAX + 1] = "";
	size_t count = 0;
	for (const char *at = text; *at && !strchr("([", *at); at++)
		if (isascii(*at) && isalnum(*at))
			letters[count++] = (char)tolower(*at);

	const char *word = cod_after(letters, "whatis") ?: letters;
	word = cod_after(word, "your") ?: word;
	for (size_t i = 0; i < COD_COUNT(headings); i++)
		if (cod_matches(word, headings[i].pattern))
			return &headings[i];
	return NULL;
}

/* 0 for a row that cannot be the header. A title such as "E-mail,teacher@example.org" has a value beside its label. */
static size_t count_known_headings(const struct cod_sheet_row *row)
{
	size_t count = 0;
	bool names_users = false;
	cod_each (cell, row->cells) {
		const struct heading *heading = look_up(*cell);
		if (!heading && cod_matches(*cell, "[^ ]+@[^ ]+"))
			return 0;
		if (!heading)
			continue;

		count++;
		names_users |= heading->kind == COD_COLUMN_LOGIN || heading->kind == COD_COLUMN_EMAIL;
	}
	return names_users ? count : 0;
}

static bool assign_kinds(struct cod_roster_columns *self, struct cod_error *err)
{
	const struct heading *best[COD_COLUMN_KINDS] = { 0 };
	cod_each (text, self->headings) {
		const struct heading *heading = look_up(*text);
		if (heading && (!best[heading->kind] || heading < best[heading->kind]))
			best[heading->kind] = heading;
	}

	const char *taken[COD_COLUMN_KINDS] = { 0 };
	for (size_t i = 0; i < self->headings.count; i++) {
		const char *text = self->headings.items[i];
		const struct heading *heading = look_up(text);
		if (!heading || heading != best[heading->kind])
			continue;

		enum cod_column_kind kind = heading->kind;
		if (taken[kind] && kind == COD_COLUMN_LOGIN) {
			cod_fail_usage(err,
			               "row %lld: both '%s' and '%s' could have the usernames; rename or delete one",
			               (long long)self->header_row, taken[kind], text);
			cod_printable(err->message);
			return false;
		}
		if (!taken[kind] || kind == COD_COLUMN_SSH_KEY)
			self->kinds[i] = kind;
		taken[kind] = text;
	}
	return true;
}

bool cod_roster_columns_find(const char *text, struct cod_roster_columns *ret, struct cod_error *err)
{
	size_t most = 0;
	for (const char *separator = cod_sheet_separators(text); *separator; separator++) {
		/* A wrong separator may well fail, and the right one fails again when the whole is read. */
		cod_cleanup(cod_sheet_free) struct cod_sheet top = { 0 };
		cod_sheet_parse(text, *separator, HEADER_WITHIN_ROWS, &top, err);

		for (size_t i = 0; i < top.count && i < HEADER_WITHIN_ROWS; i++) {
			size_t count = count_known_headings(&top.items[i]);
			/* With a wrong separator, a whole line is one heading. */
			bool is_wider = top.items[i].number == ret->header_row &&
			                top.items[i].cells.count > ret->headings.count;
			if (count < most || count == 0 || (count == most && !is_wider))
				continue;

			most = count;
			ret->separator = *separator;
			ret->header_row = top.items[i].number;
			cod_strings_free(&ret->headings);
			cod_strings_extend(&ret->headings, cod_strings_argv(&top.items[i].cells));
		}
	}

	if (most == 0)
		return cod_fail_usage(err,
		                      "none of its first %d rows is a header with a column for usernames or e-mail "
		                      "addresses; put a line such as this above the users: username,name,email,ssh-key",
		                      HEADER_WITHIN_ROWS);
	return assign_kinds(ret, err);
}

bool cod_roster_columns_have(const struct cod_roster_columns *columns, enum cod_column_kind kind)
{
	for (size_t i = 0; i < columns->headings.count; i++)
		if (columns->kinds[i] == kind)
			return true;
	return false;
}

const char *cod_roster_columns_cell(const struct cod_roster_columns *columns, const struct cod_sheet_row *row,
                                    enum cod_column_kind kind)
{
	for (size_t i = 0; i < row->cells.count; i++)
		if (columns->kinds[i] == kind)
			return row->cells.items[i];
	return "";
}
