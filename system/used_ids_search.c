/* Finds the ids that own files in the shared folders and the mounts. */
#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/process.h"
#include "system/used_ids.h"

#include <poll.h>

/* After the first search the history has the ids that cod gave out, so only files that an admin brought can be new. */
#define FIRST_SEARCH_MS COD_MINUTE
#define LATER_SEARCH_MS (3 * COD_SECOND)

/* A search of one folder by find(1), which can be stopped when a file server hangs. */
struct search {
	const char *folder;
	enum cod_id_use use;
	const char *depth;
	int64_t deadline;
};

/* Takes the whole "UID GID PATH" entries out of @unread. */
static void note_owners(struct cod_used_ids *ids, enum cod_id_use use, struct cod_bytes *unread)
{
	char *entry = unread->data;
	char *end = unread->data + unread->size;
	for (char *last; (last = memchr(entry, '\0', (size_t)(end - entry))); entry = last + 1) {
		char *rest;
		int64_t uid = strtoll(entry, &rest, 10);
		int64_t gid = strtoll(rest, &rest, 10);
		cod_used_ids_note(ids, uid, use, rest + strspn(rest, " "));
		cod_used_ids_note(ids, gid, use, rest + strspn(rest, " "));
	}
	unread->size = (size_t)(end - entry);
	memmove(unread->data, entry, unread->size + 1);
}

static bool run_search(struct cod_used_ids *ids, const struct search *search, struct cod_error *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return cod_fail_errno(err, "cannot make a pipe: %m");

	cod_autoclose int found = ends[0];
	cod_autoclose int output = ends[1];
	/* A squashed root may not enter the homes, and find would say so of each. */
	cod_autoclose int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct cod_command command = { .argv = COD_ARGV("find", "-H", search->folder, "-maxdepth", search->depth,
		                                        "-printf", "%U %G %p\\0"),
		                       .output = output,
		                       .errors = nowhere };
	pid_t pid;
	if (!cod_process_start(&command, &pid, err))
		return false;
	cod_closep(&output);

	cod_cleanup(cod_bytes_free) struct cod_bytes unread = { 0 };
	while (cod_now_ms() < search->deadline && !cod_interrupted()) {
		char block[64 * COD_KIB];
		if (poll(&(struct pollfd){ .fd = found, .events = POLLIN }, 1, 100) <= 0)
			continue;
		ssize_t count = read(found, block, sizeof(block));
		if (count <= 0)
			break;
		cod_bytes_append(&unread, block, (size_t)count);
		note_owners(ids, search->use, &unread);
	}
	cod_process_stop(pid, COD_SECOND);
	return cod_check_interrupt(err);
}

/* The top levels come first, so that one large tree does not use up the time before its neighbours are seen. */
static bool search_folder(struct cod_used_ids *ids, const char *folder, enum cod_id_use use, int64_t limit_ms,
                          struct cod_error *err)
{
	struct search search = { folder, use, "2", cod_now_ms() + limit_ms };
	if (!run_search(ids, &search, err))
		return false;
	search.depth = "4096";
	return run_search(ids, &search, err);
}

bool cod_used_ids_search_files(struct cod_used_ids *ids, const struct cod_spec *spec, struct cod_error *err)
{
	int64_t limit_ms = ids->files_were_searched ? LATER_SEARCH_MS : FIRST_SEARCH_MS;
	for (const char *const *folder = COD_SHARED_FOLDERS; *folder; folder++) {
		if (cod_mounts_find(&spec->mounts, *folder))
			continue;
		if (!search_folder(ids, *folder, COD_ID_FILE, limit_ms, err))
			return false;
	}

	if (cod_file_exists(COD_PROJECTS_STORE) && !search_folder(ids, COD_PROJECTS_STORE, COD_ID_FILE, limit_ms, err))
		return false;

	cod_each (mount, spec->mounts)
		if (!search_folder(ids, mount->path, COD_ID_AVOIDED, LATER_SEARCH_MS, err))
			return false;

	ids->files_were_searched = true;
	return true;
}
