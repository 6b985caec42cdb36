#include "head/slurm/home_job_ids.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/file.h"

#include <fts.h>

#define MARK_FOLDER ".cod"
#define MARK_FILE MARK_FOLDER "/job-ids"

/* The mark is between one and two steps ahead, which covers the ids that are given or skipped between two looks. */
#define STEP 100000
#define SEARCH_MS (10 * COD_SECOND)
#define PLAUSIBLE_ID_MAX 60000000

/* A home that was kept without a mark may have files that are named by job ids in any way. */
#define FIRST_ID_WITHOUT_MARK 1000001

COD_DEFINE_CLEANUP(FTS *, fts_close)

/* 0 if there is none. */
static int64_t read_mark(void)
{
	int64_t highest = 0;
	for (const char *const *folder = COD_SHARED_FOLDERS; *folder; folder++) {
		cod_autofree char *path = cod_format("%s/" MARK_FILE, *folder);
		cod_autofree char *text = cod_file_text(path);
		int64_t mark;
		if (text && cod_parse_integer(text, 1, UINT32_MAX, &mark))
			highest = cod_max(highest, mark);
	}
	return highest;
}

/* The highest N of any slurm-N.out that can be found in a short time. */
static int64_t search_outputs(void)
{
	int64_t highest = 0;
	int64_t deadline = cod_now_ms() + SEARCH_MS;
	cod_cleanup(fts_closep) FTS *walk =
		fts_open((char *const *)COD_ARGV("/home"), FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	for (const FTSENT *entry; walk && cod_now_ms() < deadline && (entry = fts_read(walk));) {
		const char *number = cod_after(entry->fts_name, "slurm-");
		int64_t id = number && strstr(number, ".out") ? strtoll(number, NULL, 10) : 0;
		if (id <= PLAUSIBLE_ID_MAX)
			highest = cod_max(highest, id);
	}
	return highest;
}

static int64_t well_past(int64_t id)
{
	return (id / STEP + 2) * STEP + 1;
}

int64_t cod_home_first_job_id(const struct cod_spec *spec)
{
	int64_t mark = read_mark();
	if (mark)
		return mark;

	int64_t found = search_outputs();
	int64_t first = found ? well_past(found) : 1;
	return spec->home_from ? cod_max(first, FIRST_ID_WITHOUT_MARK) : first;
}

static bool write_mark(const char *shared_folder, int64_t mark, struct cod_error *err)
{
	cod_autofree char *folder = cod_format("%s/" MARK_FOLDER, shared_folder);
	cod_autofree char *path = cod_format("%s/" MARK_FILE, shared_folder);
	cod_autofree char *text = cod_format("%lld\n", (long long)mark);
	if (!cod_folder_make(folder, 0755, err))
		return false;

	return cod_file_store(path, text, strlen(text), 0644, err);
}

bool cod_home_reserve_job_ids(int64_t next_job_id, struct cod_error *err)
{
	if (read_mark() >= next_job_id + STEP)
		return true;

	/* A /home from elsewhere may not let this machine's root write. */
	for (const char *const *folder = COD_SHARED_FOLDERS; *folder; folder++)
		if (write_mark(*folder, well_past(next_job_id), err))
			return true;
	return false;
}
