#include "discovery/hardware.h"

#include "common/file.h"

#include <glob.h>

#define RESERVE_MIN_MIB 512
#define RESERVE_MAX_MIB 4096

static void note_value(struct cod_strings *seen, const char *folder, const char *file)
{
	cod_autofree char *path = cod_format("%s/%s", folder, file);
	cod_autofree char *value = cod_file_text(path);
	cod_strings_add_once(seen, value ?: "");
}

static void measure_cpus(const char *root, struct cod_shape *shape)
{
	/* A CPU that is offline has no topology. */
	cod_autofree char *pattern = cod_format("%s/sys/devices/system/cpu/cpu[0-9]*/topology", root);
	cod_cleanup(globfree) glob_t found = { 0 };
	glob(pattern, GLOB_NOSORT, NULL, &found);

	cod_autostrings struct cod_strings packages = { 0 };
	cod_autostrings struct cod_strings siblings = { 0 };
	for (size_t i = 0; i < found.gl_pathc; i++) {
		note_value(&packages, found.gl_pathv[i], "physical_package_id");
		note_value(&siblings, found.gl_pathv[i], "thread_siblings_list");
	}

	int cpus = (int)found.gl_pathc;
	int sockets = (int)packages.count;
	int cores = (int)siblings.count;
	if (cpus > 0 && cores % sockets == 0 && cpus % cores == 0)
		*shape = (struct cod_shape){ .sockets = sockets, .cores = cores / sockets, .threads = cpus / cores };
	else /* Slurm cannot describe a mix of large and small cores, so each CPU counts as one core. */
		*shape = (struct cod_shape){ .sockets = 1,
			                     .cores = cpus ?: (int)sysconf(_SC_NPROCESSORS_ONLN),
			                     .threads = 1 };
}

/* The system keeps a twentieth of the memory, within the bounds, but never more than a quarter. */
static int64_t reserve_mib(int64_t total_mib)
{
	int64_t share = cod_min(cod_max(total_mib / 20, RESERVE_MIN_MIB), RESERVE_MAX_MIB);
	return cod_min(share, total_mib / 4);
}

bool cod_hardware_measure(const char *root, struct cod_shape *ret, struct cod_error *err)
{
	cod_autofree char *path = cod_format("%s/proc/meminfo", root);
	cod_autofree char *meminfo = cod_file_text(path);
	long long total_kib;
	if (!meminfo || sscanf(meminfo, "MemTotal: %lld kB", &total_kib) != 1)
		return cod_fail(err, COD_ERROR_MALFORMED, "cannot read MemTotal from %s", path);

	measure_cpus(root, ret);
	int64_t total = total_kib / 1024;
	ret->memory_mib = cod_max(1, total - reserve_mib(total));
	return true;
}

static bool list_has(const char *list, long cpu)
{
	for (char *end; *list; list = end + (*end == ',')) {
		long first = strtol(list, &end, 10);
		if (end == list)
			return false;
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
		if (cpu >= first && cpu <= last)
			return true;
	}
	return false;
}

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Slurm has the order from hwloc, which counts the sockets by their lowest CPUs, whatever their ids. */
int cod_hardware_socket_of(const char *root, const char *cpus)
{
	cod_autofree char *start = cod_format("%s/sys/devices/system/cpu/cpu", root);
	cod_autofree char *pattern = cod_format("%s[0-9]*/topology/physical_package_id", start);
	cod_cleanup(globfree) glob_t found = { 0 };
	if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
		return -1;
	qsort(found.gl_pathv, found.gl_pathc, sizeof(*found.gl_pathv), by_version);

	cod_cleanup(cod_named_numbers_free) struct cod_named_numbers socket_by_id = { 0 };
	int answer = -1;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		cod_autofree char *id = cod_file_text(found.gl_pathv[i]);
		if (!id)
			return -1;
		if (!cod_named_numbers_find(&socket_by_id, id))
			cod_named_numbers_set(&socket_by_id, id, (int64_t)socket_by_id.count);
		if (!list_has(cpus, strtol(found.gl_pathv[i] + strlen(start), NULL, 10)))
			continue;

		int socket = (int)cod_named_numbers_find(&socket_by_id, id)->value;
		if (answer >= 0 && answer != socket)
			return -1;
		answer = socket;
	}
	return answer;
}
