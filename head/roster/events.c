#include "head/roster/events.h"

#include "common/clock.h"
#include "common/log.h"
#include "head/roster/database.h"

#define EVENTS_KEPT 100

void cod_event(struct cod_roster *roster, const char *kind, const char *subject, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	cod_autofree char *text = cod_printable(cod_vformat(format, arguments));
	va_end(arguments);
	cod_log("%s %s: %s", subject, kind, text);

	struct cod_error ignored;
	COD_LOCKED(roster);
	sqlite3_stmt *add = cod_db_bind(roster, "INSERT INTO events VALUES (?, ?, ?, ?)", "isss",
	                                cod_wall_clock_ms() / COD_SECOND, kind, subject, text);
	if (!cod_db_execute(roster, add, &ignored))
		return;

	sqlite3_stmt *trim = cod_db_bind(roster, "DELETE FROM events WHERE rowid <= last_insert_rowid() - ?", "i",
	                                 (int64_t)EVENTS_KEPT);
	cod_db_execute(roster, trim, &ignored);
}

void cod_events_recent(struct cod_roster *roster, struct cod_events *ret)
{
	COD_LOCKED(roster);
	*ret = (struct cod_events){ 0 };
	cod_autorow sqlite3_stmt *row = cod_db_bind(roster,
	                                            "SELECT strftime('%Y-%m-%dT%H:%M:%SZ', time, 'unixepoch'), kind, "
	                                            "subject, text FROM events ORDER BY rowid",
	                                            "");

	while (row && sqlite3_step(row) == SQLITE_ROW) {
		*cod_list_add(ret) = (struct cod_event){
			.time = cod_copy(cod_db_text(row, 0)),
			.kind = cod_copy(cod_db_text(row, 1)),
			.subject = cod_copy(cod_db_text(row, 2)),
			.text = cod_copy(cod_db_text(row, 3)),
		};
	}
}
