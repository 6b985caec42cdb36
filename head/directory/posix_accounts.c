#include "head/directory/posix_accounts.h"

#include "common/clock.h"
#include "common/process.h"

#include <grp.h>
#include <pwd.h>

#define NAMES_PER_RUN 200
#define RUN_TIMEOUT_MS (2 * COD_MINUTE)
#define SOME_NOT_FOUND 2 /* getent's exit status */

static void read_users(FILE *lines, struct cod_posix_accounts *ret)
{
	for (const struct passwd *user; (user = fgetpwent(lines));)
		*cod_list_add(ret) = (struct cod_posix_account){ .name = cod_copy(user->pw_name),
			                                         .uid = user->pw_uid,
			                                         .gid = user->pw_gid };
}

static void read_groups(FILE *lines, struct cod_posix_accounts *ret)
{
	for (const struct group *group; (group = fgetgrent(lines));) {
		struct cod_posix_account *added = cod_list_add(ret);
		*added = (struct cod_posix_account){ .name = cod_copy(group->gr_name), .gid = group->gr_gid };
		cod_strings_extend(&added->members, (const char *const *)group->gr_mem);
	}
}

static bool run_getent(const struct cod_strings *argv, char **ret_output, struct cod_error *err)
{
	int status = -1;
	struct cod_command command = { .argv = cod_strings_argv(argv),
		                       .environment = COD_ARGV("SSS_NSS_USE_MEMCACHE=NO"),
		                       .timeout_ms = RUN_TIMEOUT_MS,
		                       .exit_status = &status };
	return cod_process_run(&command, ret_output, err) || status == SOME_NOT_FOUND;
}

static bool find(const char *database, void (*read_all)(FILE *, struct cod_posix_accounts *),
                 const struct cod_strings *names, bool only_sssd, struct cod_posix_accounts *ret, struct cod_error *err)
{
	for (size_t first = 0; first < names->count; first += NAMES_PER_RUN) {
		cod_autostrings struct cod_strings argv = { 0 };
		cod_strings_add(&argv, "getent", only_sssd ? "--service=sss" : NULL);
		cod_strings_add(&argv, "--", database);
		for (size_t i = first; i < names->count && i < first + NAMES_PER_RUN; i++)
			cod_strings_add(&argv, names->items[i]);

		cod_autofree char *output = NULL;
		if (!run_getent(&argv, &output, err))
			return false;
		if (cod_is_empty(output))
			continue;

		cod_cleanup(fclosep) FILE *lines = cod_must(fmemopen(output, strlen(output), "r"));
		read_all(lines, ret);
	}
	return true;
}

bool cod_posix_find_users(const struct cod_strings *names, bool only_sssd, struct cod_posix_accounts *ret,
                          struct cod_error *err)
{
	return find("passwd", read_users, names, only_sssd, ret, err);
}

bool cod_posix_find_groups(const struct cod_strings *names, bool only_sssd, struct cod_posix_accounts *ret,
                           struct cod_error *err)
{
	return find("group", read_groups, names, only_sssd, ret, err);
}

void cod_posix_accounts_free(struct cod_posix_accounts *accounts)
{
	cod_each (account, *accounts) {
		free(account->name);
		cod_strings_free(&account->members);
	}
	free(accounts->items);
	*accounts = (struct cod_posix_accounts){ 0 };
}
