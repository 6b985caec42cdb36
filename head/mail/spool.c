/* A letter's file is named SENDER-TIME-ID, and is due from its time of modification on. */
#include "head/mail/spool.h"

#include "common/clock.h"
#include "common/file.h"
#include "head/slurm/store.h"

#include <dirent.h>

#define OVERFLOW_MAX 1000000

COD_DEFINE_CLEANUP(DIR *, closedir)

bool cod_spool_prepare(struct cod_error *err)
{
	/* No user can open the outer folder, and so hold its lock. */
	if (!cod_folder_make(COD_MAIL_FOLDER, 0711, err))
		return false;
	if (chmod(COD_MAIL_FOLDER, 0711) < 0)
		return cod_fail_errno(err, "cannot set the mode of " COD_MAIL_FOLDER ": %m");

	if (!cod_folder_make(COD_MAIL_SPOOL, 0700, err))
		return false;
	return cod_slurm_give_path(COD_MAIL_SPOOL, err);
}

/* Drafts and the counts of overflow have a dot in their names. */
static bool is_letter(const char *name)
{
	return !strchr(name, '.');
}

/* Counts all letters, and in the same go those whose names start with @prefix. */
static size_t count_letters(const char *prefix, size_t *ret_with_prefix)
{
	size_t count = 0;
	*ret_with_prefix = 0;
	cod_cleanup(closedirp) DIR *folder = opendir(COD_MAIL_SPOOL);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (!is_letter(entry->d_name))
			continue;
		count++;
		*ret_with_prefix += cod_after(entry->d_name, prefix) != NULL;
	}
	return count;
}

size_t cod_spool_count(void)
{
	size_t ignored;
	return count_letters("", &ignored);
}

static bool has_room(const char *sender)
{
	cod_autofree char *prefix = cod_format("%s-", sender);
	size_t own;
	size_t all = count_letters(prefix, &own);
	if (own >= COD_SPOOL_SENDER_MAX)
		return false;
	return all < COD_SPOOL_MAX || cod_equal(sender, COD_SENDER_OF_ALERTS);
}

static char *overflow_path(const char *sender)
{
	return cod_format(COD_MAIL_SPOOL "/%s.overflow", sender);
}

/* The count is the file's size, which many writers can add to at once. */
static bool count_overflow(const char *sender, struct cod_error *err)
{
	if (cod_spool_overflow(sender) >= OVERFLOW_MAX)
		return true;

	cod_autofree char *path = overflow_path(sender);
	cod_autoclose int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0 || !cod_write_all(fd, "\n", 1))
		return cod_fail_errno(err, "cannot write %s: %m", path);
	return true;
}

int64_t cod_spool_overflow(const char *sender)
{
	cod_autofree char *path = overflow_path(sender);
	struct stat status;
	return stat(path, &status) < 0 ? 0 : status.st_size;
}

void cod_spool_forget_overflow(const char *sender)
{
	cod_autofree char *path = overflow_path(sender);
	unlink(path);
}

/* Writers take no lock, so the 64 that Slurm may run at once can pass a limit by that many. */
bool cod_spool_add(const char *sender, const struct cod_letter *letter, struct cod_error *err)
{
	if (!has_room(sender))
		return count_overflow(sender, err);

	cod_autofree char *path =
		cod_format(COD_MAIL_SPOOL "/%s-%lld-%s", sender, (long long)cod_wall_clock_ms(), letter->id);
	return cod_schema_store(&cod_letter_schema, letter, path, 0600, err);
}

static void add_entry(const char *name, struct cod_spool_entries *entries)
{
	cod_autofree char *path = cod_format(COD_MAIL_SPOOL "/%s", name);
	struct stat status;
	if (!is_letter(name) || stat(path, &status) < 0)
		return;

	int sender_size = (int)strcspn(name, "-");
	*cod_list_add(entries) = (struct cod_spool_entry){
		.path = cod_take(path),
		.sender = cod_format("%.*s", sender_size, name),
		.added_ms = name[sender_size] ? strtoll(name + sender_size + 1, NULL, 10) : 0,
		.due_ms = status.st_mtime * COD_SECOND,
	};
}

void cod_spool_list(struct cod_spool_entries *ret)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_folder_list(COD_MAIL_SPOOL, &names);
	cod_each (name, names)
		add_entry(*name, ret);
}

void cod_spool_entries_free(struct cod_spool_entries *entries)
{
	cod_each (entry, *entries) {
		free(entry->path);
		free(entry->sender);
	}
	free(entries->items);
	*entries = (struct cod_spool_entries){ 0 };
}

void cod_spool_defer(const struct cod_spool_entry *entry, int64_t due_ms)
{
	struct timespec due = { .tv_sec = due_ms / COD_SECOND };
	utimensat(AT_FDCWD, entry->path, (struct timespec[]){ due, due }, AT_SYMLINK_NOFOLLOW);
}
