#include "head/slurm/locked_scrontabs.h"

#include "common/file.h"
#include "common/process.h"
#include "head/alerts.h"

#include <pwd.h>

#define ALERT_KIND "scrontab"

/* *@ret_table is NULL if the user has none. scrontab runs as them, since the table is theirs to fill with anything. */
static bool read_table(const char *user, char **ret_table, struct cod_error *err)
{
	int status;
	cod_autofree char *output = NULL;
	struct cod_command list = {
		.argv = COD_ARGV("scrontab", "-l"), .user = user, .folder = "/", .exit_status = &status
	};
	cod_autofree char *complaint = NULL;
	list.error_output = &complaint;
	if (cod_process_run(&list, &output, err)) {
		*ret_table = cod_take(output);
		return true;
	}

	return cod_after(output ?: "", "no crontab for") || strstr(complaint, "scrontab is disabled");
}

bool cod_locked_scrontab_take(const char *folder, const char *user, struct cod_error *err)
{
	cod_autofree char *table = NULL;
	if (!read_table(user, &table, err))
		return false;
	if (!table)
		return true;

	cod_autofree char *path = cod_format("%s/%s", folder, user);
	if (!cod_file_store(path, table, strlen(table), 0600, err))
		return false;

	struct cod_command remove = { .argv = COD_ARGV("scrontab", "-r"), .user = user, .folder = "/" };
	return cod_process_run(&remove, NULL, err);
}

/* A table that the user has made since then stays. */
static bool submit(const char *path, const char *user, struct cod_error *err)
{
	cod_autofree char *newer = NULL;
	if (!read_table(user, &newer, err))
		return false;
	if (newer)
		return true;

	cod_autoclose int input = open(path, O_RDONLY | O_CLOEXEC);
	if (input < 0)
		return cod_fail_errno(err, "cannot read %s: %m", path);

	struct cod_command command = { .argv = COD_ARGV("scrontab", "-"), .user = user, .folder = "/", .input = input };
	return cod_process_run(&command, NULL, err);
}

static bool put_back(const char *folder, const char *user, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/%s", folder, user);
	if (getpwnam(user) && !submit(path, user, err))
		return false;
	return cod_tree_remove(path, err);
}

void cod_locked_scrontabs_return(const char *folder, const struct cod_map *locked)
{
	cod_autostrings struct cod_strings users = { 0 };
	cod_folder_list(folder, &users);

	cod_autostrings struct cod_strings refused = { 0 };
	cod_each (user, users) {
		struct cod_error err;
		if (cod_map_get(locked, *user) || put_back(folder, *user, &err))
			continue;

		cod_strings_add(&refused, *user);
		cod_alert_raise(ALERT_KIND, *user,
		                "The scrontab of %s has not come back after their lock, and is kept in %s/%s: %s.",
		                *user, folder, *user, cod_printable(err.message));
	}
	cod_alerts_lift_others(ALERT_KIND, &refused);
}
