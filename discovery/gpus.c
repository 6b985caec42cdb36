#include "discovery/gpus.h"

#include "common/file.h"

#include <glob.h>

#define NVIDIA "0x10de"
#define AMD "0x1002"

static bool has_text(const char *folder, const char *file, const char *pattern)
{
	cod_autofree char *path = cod_format("%s/%s", folder, file);
	cod_autofree char *text = cod_file_text(path);
	return cod_matches(text, pattern);
}

static int by_path(const void *a, const void *b)
{
	return strverscmp(((const struct cod_gpu *)a)->path, ((const struct cod_gpu *)b)->path);
}

/* Slurm takes only true devices. */
static void add(struct cod_gpus *gpus, const char *root, const char *path, enum cod_gpu_vendor vendor)
{
	struct stat status;
	if (stat(path, &status) == 0 && S_ISCHR(status.st_mode))
		*cod_list_add(gpus) = (struct cod_gpu){ .path = cod_copy(path + strlen(root)), .vendor = vendor };
}

static void add_nvidia(struct cod_gpus *gpus, const char *root)
{
	cod_autofree char *pattern = cod_format("%s/dev/nvidia[0-9]*", root);
	cod_cleanup(globfree) glob_t cards = { 0 };
	glob(pattern, 0, NULL, &cards);

	for (size_t i = 0; i < cards.gl_pathc; i++)
		if (cod_matches(basename(cards.gl_pathv[i]), "nvidia[0-9]+"))
			add(gpus, root, cards.gl_pathv[i], COD_GPU_NVIDIA);
}

static void add_amd(struct cod_gpus *gpus, const char *root)
{
	/* Without this device, AMD's cards serve only a display. */
	cod_autofree char *compute = cod_format("%s/dev/kfd", root);
	if (!cod_file_exists(compute))
		return;

	cod_autofree char *pattern = cod_format("%s/dev/dri/renderD[0-9]*", root);
	cod_cleanup(globfree) glob_t renderers = { 0 };
	glob(pattern, 0, NULL, &renderers);

	for (size_t i = 0; i < renderers.gl_pathc; i++) {
		cod_autofree char *device =
			cod_format("%s/sys/class/drm/%s/device", root, basename(renderers.gl_pathv[i]));
		if (has_text(device, "vendor", AMD))
			add(gpus, root, renderers.gl_pathv[i], COD_GPU_AMD);
	}
}

void cod_gpus_find(const char *root, struct cod_gpus *ret)
{
	*ret = (struct cod_gpus){ 0 };
	add_nvidia(ret, root);
	add_amd(ret, root);
	if (ret->count > 1)
		qsort(ret->items, ret->count, sizeof(*ret->items), by_path);
}

void cod_gpus_free(struct cod_gpus *gpus)
{
	cod_each (gpu, *gpus)
		free(gpu->path);
	free(gpus->items);
	*gpus = (struct cod_gpus){ 0 };
}

/* NVIDIA's driver has a folder for each card, named by its place on the bus, that gives its device file's number. */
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

	/* Only display and 3D controllers count, and not the cards' audio functions or NVSwitches. */
	for (size_t i = 0; i < devices.gl_pathc; i++)
		count += has_text(devices.gl_pathv[i], "vendor", NVIDIA) &&
		         has_text(devices.gl_pathv[i], "class", "0x030[02]..");
	return count;
}
