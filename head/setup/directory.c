#include "head/setup/directory.h"

#include "common/clock.h"
#include "common/process.h"
#include "system/setup.h"
#include "system/setup_directory.h"

const struct cod_route cod_route_follow_directory = { .name = "follow-directory", .timeout_ms = 15 * COD_MINUTE };

/* Between them, these serve sshd, sudo and su. */
static const char *const session_rules[] = { "/etc/pam.d/common-session", "/etc/pam.d/common-session-noninteractive" };
static const char session_hook[] =
	"session [success=1 default=ignore] pam_localuser.so\n"
	"session requisite pam_exec.so quiet seteuid type=open_session /usr/sbin/cod-head directory --session\n";

bool cod_head_directory_files(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autodirectory struct cod_directory *directory = cod_directory_in_force(spec);
	if (!cod_setup_directory_files(directory, err))
		return false;

	for (size_t i = 0; i < COD_COUNT(session_rules); i++)
		if (!cod_setup_put_first(session_rules[i], directory ? session_hook : NULL, err))
			return false;
	return true;
}

static bool directory_has(const char *database, const char *key)
{
	cod_autofree char *entry = NULL;
	struct cod_command command = { .argv = COD_ARGV("getent", "--service=sss", "--", database, key) };
	return cod_process_run(&command, &entry, &(struct cod_error){ 0 });
}

bool cod_head_directory_check_newcomer(const struct cod_user *user, struct cod_error *err)
{
	if (directory_has("passwd", user->name))
		return cod_fail(err, COD_ERROR_EXISTS, "user %s: the directory has that name already; choose another",
		                user->name);
	if (!user->uid)
		return true;

	cod_autofree char *id = cod_format("%lld", (long long)user->uid);
	if (directory_has("passwd", id) || directory_has("group", id))
		return cod_fail(err, COD_ERROR_EXISTS,
		                "user %s: the directory has the id %s already; choose another uid", user->name, id);
	return true;
}
