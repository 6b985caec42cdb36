#include "cluster/folders.h"

#include "common/text.h"

#include <pwd.h>

static char *locate(const char *override, const char *xdg, const char *under_home, const char *name)
{
	const char *chosen = getenv(override), *base = getenv(xdg), *home = getenv("HOME");
	if (chosen && *chosen == '/')
		return cod_format("%s/%s", chosen, name);
	if (chosen && *chosen) {
		cod_autofree char *here = getcwd(NULL, 0);
		return cod_format("%s/%s/%s", here ?: ".", chosen, name);
	}
	if (base && *base == '/')
		return cod_format("%s/cod/%s", base, name);
	if (!home || !*home) {
		const struct passwd *user = getpwuid(geteuid());
		home = user ? user->pw_dir : "/nonexistent";
	}
	return cod_format("%s/%s/cod/%s", home, under_home, name);
}

char *cod_state_path(const char *name)
{
	return locate("COD_HOME", "XDG_STATE_HOME", ".local/state", name);
}

char *cod_cache_path(const char *name)
{
	return locate("COD_CACHE", "XDG_CACHE_HOME", ".cache", name);
}
