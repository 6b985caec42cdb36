#include "discovery/gpus.h"

#include "common/file.h"

#include <glob.h>

#define NVIDIA "0x10de"
#define AMD "0x1002"

static bool has_text(const char *folder, const char *file, const char *pattern)
{
	cod_autofree char *path = cod_format("%s/%s", folder, file), *text = cod_file_text(path);
	return text && cod_matches(text, pattern);
}

static int by_path(const json_t *a, const json_t *b)
{
	return strverscmp(cod_json_text(a, "path"), cod_json_text(b, "path"));
}

/* Slurm takes only true devices. */
static void add(json_t *gpus, const char *root, const char *path, const char *vendor)
{
	struct stat status;
	if (stat(path, &status) == 0 && S_ISCHR(status.st_mode))
		json_array_append_new(gpus, json_pack("{s:s, s:s}", "path", path + strlen(root), "vendor", vendor));
}

json_t *cod_gpus_find(const char *root)
{
	json_t *gpus = json_array();
	cod_autofree char *nvidia = cod_format("%s/dev/nvidia[0-9]*", root),
			  *render = cod_format("%s/dev/dri/renderD[0-9]*", root);
	cod_autofree char *compute = cod_format("%s/dev/kfd", root); /* without it, AMD's are only for display */
	cod_cleanup(globfree) glob_t cards = { 0 }, renderers = { 0 };
	glob(nvidia, 0, NULL, &cards);
	for (size_t i = 0; i < cards.gl_pathc; i++)
		if (cod_matches(basename(cards.gl_pathv[i]), "nvidia[0-9]+"))
			add(gpus, root, cards.gl_pathv[i], "nvidia");
	if (cod_file_exists(compute))
		glob(render, 0, NULL, &renderers);
	for (size_t i = 0; i < renderers.gl_pathc; i++) {
		cod_autofree char *device =
			cod_format("%s/sys/class/drm/%s/device", root, basename(renderers.gl_pathv[i]));
		if (has_text(device, "vendor", AMD))
			add(gpus, root, renderers.gl_pathv[i], "amd");
	}
	cod_json_sort(gpus, by_path);
	return gpus;
}

/* NVIDIA's driver has a folder for each card, named by its place on the bus, that tells the number of its device file.
 */
static char *nvidia_bus_folder(const char *root, const char *number)
{
	cod_autofree char *pattern = cod_format("%s/proc/driver/nvidia/gpus/*", root);
	cod_autofree char *line = cod_format("(.*\n)?Device Minor:[ \t]*%s(\n.*)?", number);
	cod_cleanup(globfree) glob_t cards = { 0 };
	glob(pattern, 0, NULL, &cards);
	for (size_t i = 0; i < cards.gl_pathc; i++)
		if (has_text(cards.gl_pathv[i], "information", line))
			return cod_format("%s/sys/bus/pci/devices/%s", root, basename(cards.gl_pathv[i]));
	return NULL;
}

char *cod_gpu_near_cpus(const char *root, const char *path)
{
	const char *number = cod_after(path, "/dev/nvidia");
	cod_autofree char *device = number ? nvidia_bus_folder(root, number)
	                                   : cod_format("%s/sys/class/drm/%s/device", root, basename(path));
	if (!device)
		return NULL;
	cod_autofree char *list = cod_format("%s/local_cpulist", device);
	return cod_file_text(list);
}

int cod_gpus_on_bus(const char *root)
{
	cod_autofree char *pattern = cod_format("%s/sys/bus/pci/devices/*", root);
	cod_cleanup(globfree) glob_t devices = { 0 };
	int count = 0;
	glob(pattern, GLOB_NOSORT, NULL, &devices);
	/* Display and 3D controllers; not the cards' audio functions, nor NVSwitches. */
	for (size_t i = 0; i < devices.gl_pathc; i++)
		count += has_text(devices.gl_pathv[i], "vendor", NVIDIA) &&
		         has_text(devices.gl_pathv[i], "class", "0x030[02]..");
	return count;
}
