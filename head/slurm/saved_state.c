#include "head/slurm/saved_state.h"

#include "common/file.h"

#include <endian.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#define HASH_FOLDERS 10
#define ENVIRONMENT_MAX (16 * COD_MIB)
#define SHOWN_MAX 200
#define STATE_MARK "PROTOCOL_VERSION"

/* How job_state begins, in network byte order. */
struct __attribute__((packed)) queue_header {
	uint32_t mark_size;
	char mark[sizeof(STATE_MARK)];
	uint16_t protocol_version;
	uint64_t saved_at;
	uint32_t next_job_id;
};

static int64_t next_job_id_in(const char *path)
{
	struct queue_header header;
	cod_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header))
		return 0;
	if (memcmp(header.mark, STATE_MARK, sizeof(STATE_MARK)) != 0)
		return 0;
	return cod_max(be32toh(header.next_job_id), 1);
}

/* slurmctld falls back on the earlier file too. */
int64_t cod_saved_next_job_id(void)
{
	return next_job_id_in(COD_SLURMCTLD_STATE "/job_state") ?: next_job_id_in(COD_SLURMCTLD_STATE "/job_state.old");
}

static char *hash_folder(int number)
{
	return cod_format(COD_SLURMCTLD_STATE "/hash.%d", number);
}

static void copy_variable(const char *variable, const char *prefix, json_t *job, const char *key)
{
	const char *value = cod_after(variable, prefix);
	if (!value)
		return;
	cod_autofree char *shown =
		cod_printable(cod_format("%.*s", (int)cod_min((int64_t)strcspn(value, "\n"), SHOWN_MAX), value));
	cod_json_set_text(job, key, shown);
}

/* The job's environment is a count, and then its variables, each with a NUL after it. */
static json_t *describe_script(const char *folder, int64_t id)
{
	json_t *job = json_pack("{s:I}", "id", (json_int_t)id);
	cod_autofree char *path = cod_format("%s/job.%lld/environment", folder, (long long)id);
	cod_cleanup(cod_bytes_free) struct cod_bytes environment = { 0 };
	if (!cod_file_read(path, ENVIRONMENT_MAX, &environment, &(struct cod_error){ 0 }))
		return job;

	for (size_t at = sizeof(uint32_t); at < environment.size; at += strlen(environment.data + at) + 1) {
		copy_variable(environment.data + at, "USER=", job, "user");
		copy_variable(environment.data + at, "SLURM_SUBMIT_DIR=", job, "folder");
	}
	return job;
}

static int by_id(const json_t *a, const json_t *b)
{
	int64_t first = cod_json_integer(a, "id"), second = cod_json_integer(b, "id");
	return (first > second) - (first < second);
}

json_t *cod_saved_scripts(int64_t first_id)
{
	json_t *jobs = json_array();
	for (int number = 0; number < HASH_FOLDERS; number++) {
		cod_autofree char *folder = hash_folder(number);
		cod_cleanup(cod_strings_free) struct cod_strings entries = { 0 };
		cod_folder_list(folder, &entries);
		for (size_t i = 0; i < entries.count; i++) {
			int64_t id;
			if (cod_parse_integer(cod_after(entries.items[i], "job.") ?: "", first_id, UINT32_MAX, &id))
				json_array_append_new(jobs, describe_script(folder, id));
		}
	}
	cod_json_sort(jobs, by_id);
	return jobs;
}

void cod_saved_scripts_make_durable(void)
{
	for (int number = 0; number < HASH_FOLDERS; number++) {
		cod_autofree char *folder = hash_folder(number);
		mkdir(folder, 0700);

		int flags;
		cod_autoclose int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0 && !(flags & FS_DIRSYNC_FL))
			ioctl(fd, FS_IOC_SETFLAGS, &(int){ flags | FS_DIRSYNC_FL });
	}
}

int64_t cod_saved_nodes_time_s(void)
{
	struct stat status;
	return stat(COD_SLURMCTLD_STATE "/node_state", &status) == 0 ? status.st_mtime : 0;
}
