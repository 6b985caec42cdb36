#include "firstboot/health/file_systems.h"

#include "common/clock.h"
#include "common/thread.h"
#include "system/disks.h"

#include <sys/statvfs.h>

/* A disk is full only below both of these, so that neither a small tmpfs nor a well-filled laptop counts. */
#define FREE_BYTES_MIN (256 * COD_MIB)
#define FREE_PERCENT_MIN 2

struct cod_probe {
	pthread_t thread;
	struct cod_file_systems systems;
	const char *_Atomic path; /* the one that it is at */
	struct cod_health health;
};

void cod_file_systems_free(struct cod_file_systems *systems)
{
	cod_strings_free(&systems->mounts);
	cod_strings_free(&systems->folders);
	cod_strings_free(&systems->disks);
}

/* Unlike stat(), this is not answered from a cache. A server that refuses root has answered all the same. */
static bool check_answers(const char *path, bool must_be_mounted, struct cod_health *health)
{
	struct statvfs status;
	int failure = statvfs(path, &status) < 0 ? errno : 0;
	if (failure == EACCES || failure == EPERM)
		return true;
	if (failure && failure != ENOENT)
		return cod_health_fail(health, COD_HEALTH_MOUNT, "%.50s fails: %s", path, strerror(failure));

	if (must_be_mounted && !cod_is_mount_point(path))
		return cod_health_fail(health, COD_HEALTH_MOUNT, "%.80s is not mounted", path);
	return true;
}

static bool check_room(const char *path, struct cod_health *health)
{
	struct statvfs status;
	if (statvfs(path, &status) < 0)
		return true;
	if (status.f_flag & ST_RDONLY)
		return cod_health_fail(health, COD_HEALTH_DISK, "%s has become read-only", path);

	bool is_small_share = status.f_bavail * 100 < status.f_blocks * FREE_PERCENT_MIN;
	if (is_small_share && status.f_bavail * status.f_frsize < FREE_BYTES_MIN)
		return cod_health_fail(health, COD_HEALTH_DISK, "the disk of %s is full", path);
	if (status.f_files > 0 && status.f_favail == 0)
		return cod_health_fail(health, COD_HEALTH_DISK, "the disk of %s has no inodes left", path);
	return true;
}

static void *look(void *context)
{
	struct cod_probe *probe = context;
	cod_each (path, probe->systems.mounts) {
		probe->path = *path;
		if (!check_answers(*path, true, &probe->health))
			return NULL;
	}
	cod_each (path, probe->systems.folders) {
		probe->path = *path;
		if (!check_answers(*path, false, &probe->health))
			return NULL;
	}
	cod_each (path, probe->systems.disks) {
		probe->path = *path;
		if (!check_room(*path, &probe->health))
			return NULL;
	}
	return NULL;
}

static void probe_free(struct cod_probe *probe)
{
	cod_file_systems_free(&probe->systems);
	free(probe);
}

/* NULL if no thread can be started. */
static struct cod_probe *start_probe(const struct cod_file_systems *systems)
{
	struct cod_probe *probe = cod_new(1, sizeof(*probe));
	probe->path = "a file system";
	cod_strings_extend(&probe->systems.mounts, cod_strings_argv(&systems->mounts));
	cod_strings_extend(&probe->systems.folders, cod_strings_argv(&systems->folders));
	cod_strings_extend(&probe->systems.disks, cod_strings_argv(&systems->disks));
	if (cod_thread_start(&probe->thread, look, probe))
		return probe;

	probe_free(probe);
	return NULL;
}

static bool has_ended(const struct cod_probe *probe, int64_t timeout_ms)
{
	int64_t end = cod_now_ms() + timeout_ms;
	struct timespec deadline = { end / COD_SECOND, end % COD_SECOND * 1000000 };
	return pthread_clockjoin_np(probe->thread, NULL, CLOCK_MONOTONIC, &deadline) == 0;
}

static bool is_listed(const struct cod_file_systems *systems, const char *path)
{
	return cod_strings_contain(&systems->mounts, path) || cod_strings_contain(&systems->folders, path) ||
	       cod_strings_contain(&systems->disks, path);
}

bool cod_file_systems_check(const struct cod_file_systems *systems, int64_t timeout_ms, struct cod_probe **stuck,
                            struct cod_health *health)
{
	if (*stuck && has_ended(*stuck, 0))
		probe_free(cod_take(*stuck));
	/* One that hangs on a mount which has been taken away is left to itself, with its memory. */
	if (*stuck && !is_listed(systems, (*stuck)->path))
		pthread_detach(cod_take(*stuck)->thread);

	struct cod_probe *probe = *stuck ?: start_probe(systems);
	if (!probe)
		return true;
	if (*stuck || !has_ended(probe, timeout_ms)) {
		*stuck = probe;
		return cod_health_fail(health, COD_HEALTH_MOUNT, "%.80s does not answer", probe->path);
	}

	bool is_sound = !cod_health_is_bad(&probe->health);
	if (!is_sound)
		*health = probe->health;
	probe_free(probe);
	return is_sound;
}
