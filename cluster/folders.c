#include "cluster/folders.h"

static char *locate(const char *chosen, const char *xdg, const char *under_home, const char *name)
{
	if (chosen && *chosen == '/')
		return cod_format("%s/%s", chosen, name);
	if (chosen) {
		cod_autofree char *here = getcwd(NULL, 0);
		return cod_format("%s/%s/%s", here ?: ".", chosen, name);
	}

	const char *base = cod_environment(xdg);
	if (base && *base == '/')
		return cod_format("%s/cod/%s", base, name);
	return cod_format("%s/%s/cod/%s", cod_home_folder(), under_home, name);
}

char *cod_state_path(const char *name)
{
	return locate(cod_environment("COD_HOME"), "XDG_STATE_HOME", ".local/state", name);
}

char *cod_cache_path(const char *name)
{
	return locate(cod_environment("COD_CACHE"), "XDG_CACHE_HOME", ".cache", name);
}

char *cod_config_path(const char *name)
{
	return locate(NULL, "XDG_CONFIG_HOME", ".config", name);
}
