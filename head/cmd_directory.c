/* cod-head directory: what the boot and PAM ask of the site's directory. */
#include "head/cmd_directory.h"

#include "cluster/node_config.h"
#include "common/clock.h"
#include "common/log.h"
#include "head/directory/follow.h"
#include "head/directory/join.h"
#include "head/directory/refresh.h"
#include "head/directory/users.h"

#include <pwd.h>

#define LOCK_WAIT_MS (30 * COD_SECOND)

static bool is_settled(const struct cod_spec *spec, const char *name, const char *home)
{
	cod_cleanup(cod_users_clear) struct cod_users users = { 0 };
	cod_directory_users_list(spec, &users);
	return cod_users_find(&users, name) && cod_file_exists(home);
}

/* The config is read once the lock is held, as whoever had that may have changed it. */
static bool take_in(const char *name, struct cod_error *err)
{
	cod_autoclose int lock = -1;
	if (!cod_file_lock(COD_MACHINE_STATE, "a change of settings", LOCK_WAIT_MS, &lock, err))
		return false;

	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;
	return !config.spec->directory || cod_directory_follow(config.spec, name, err);
}

/* A failure ends the session, so whatever the chore can make up for is only logged. */
static bool begin_session(const struct cod_spec *spec, struct cod_error *err)
{
	const struct passwd *user = getpwnam(cod_environment("PAM_USER") ?: "");
	if (!user)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "PAM_USER names no user");
	if (!cod_directory_check_uid(spec, user->pw_name, user->pw_uid, err))
		return false;

	cod_autofree char *name = cod_copy(user->pw_name);
	cod_autofree char *home = cod_copy(user->pw_dir);
	clearenv();
	setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", true);
	if (!is_settled(spec, name, home) && !take_in(name, err))
		cod_log("%s", err->message);
	return true;
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	umask(022);
	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;

	if (cod_flag_given(arguments, "session"))
		return begin_session(config.spec, err);
	return cod_directory_take_up(config.spec, err);
}

const struct cod_verb cod_head_directory_verb = {
	.name = "directory",
	.summary = "Check new settings of [directory], and take in its users; the head runs this as it boots",
	.examples = "  cod-head directory\n",
	.flags = COD_FLAGS({ .name = "session", .help = "take in the user whose session PAM is opening" }),
	.run = run,
};
