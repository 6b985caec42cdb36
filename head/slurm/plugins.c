#include "head/slurm/plugins.h"

#include "cluster/slurm_settings.h"
#include "common/file.h"

#include <ctype.h>
#include <dlfcn.h>
#include <glob.h>

/* Debian's and Ubuntu's, those of Slurm's own packages, and that of a build from source. */
#define USUAL_FOLDERS "/usr/lib/*/slurm-wlm:/usr/lib/*/slurm:/usr/lib64/slurm:/usr/lib/slurm:/usr/local/lib/slurm"
#define PLUGIN_MAX (64 * COD_MIB)
#define PMIX_LIBRARY "libpmix.so"

/* Its path, or NULL. */
static char *find_plugin(const struct cod_spec *spec, const char *name)
{
	cod_autofree char *folders = cod_copy(cod_slurm_setting(spec, "PluginDir") ?: USUAL_FOLDERS);
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		cod_autofree char *pattern = cod_format("%s/%s.so", folder, name);
		cod_cleanup(globfree) glob_t found = { 0 };
		if (glob(pattern, 0, NULL, &found) == 0 && cod_file_exists(found.gl_pathv[0]))
			return cod_copy(found.gl_pathv[0]);
	}
	return NULL;
}

bool cod_slurm_has_plugin(const struct cod_spec *spec, const char *name)
{
	cod_autofree char *path = find_plugin(spec, name);
	return path;
}

static bool library_loads(const char *name)
{
	void *library = dlopen(name, RTLD_LAZY);
	if (library)
		dlclose(library);
	return library;
}

/* Whether @plugin names a folder, as a string of its own, that holds @library. */
static bool is_in_named_folder(const struct cod_bytes *plugin, const char *library)
{
	for (const char *text = plugin->data; text < plugin->data + plugin->size; text += strlen(text) + 1) {
		if (text[0] != '/' || !islower((unsigned char)text[1]))
			continue;
		cod_autofree char *path = cod_format("%s/%s", text, library);
		if (cod_file_exists(path))
			return true;
	}
	return false;
}

/*
 * The plugin opens the PMIx library only as it runs, so its package need not bring that, and without it srun refuses
 * every job. Its name is libpmix.so.2 or, in older releases, libpmix.so. Only the plugin's own strings say which.
 */
static bool pmix_works(const struct cod_spec *spec)
{
	cod_autofree char *path = find_plugin(spec, "mpi_pmix");
	cod_cleanup(cod_bytes_free) struct cod_bytes plugin = { 0 };
	if (!path || !cod_file_read(path, PLUGIN_MAX, &plugin, &(struct cod_error){ 0 }))
		return false;
	const char *library = memmem(plugin.data, plugin.size, PMIX_LIBRARY, strlen(PMIX_LIBRARY));
	if (!library)
		return false;
	return is_in_named_folder(&plugin, library) || library_loads(library);
}

const char *cod_slurm_best_mpi(const struct cod_spec *spec)
{
	if (pmix_works(spec))
		return "pmix";
	return cod_slurm_has_plugin(spec, "mpi_pmi2") ? "pmi2" : "none";
}
