#include "head/setup/project_folder.h"

#include "cluster/project.h"
#include "common/file.h"
#include "common/log.h"
#include "common/map.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <sys/xattr.h>

#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"
#define EVERYTHING (ACL_READ | ACL_WRITE | ACL_EXECUTE)
/* Both lists have to fit into one block of ext4. */
#define ENTRIES_MAX 450

/* A list as the kernel takes it, in little-endian order. Only the entries up to .count go there. */
struct acl {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry entries[ENTRIES_MAX];
	size_t count;
};

static void add_entry(struct acl *acl, uint16_t tag, uint16_t rights, uint32_t id)
{
	if (acl->count < ENTRIES_MAX)
		acl->entries[acl->count++] =
			(struct posix_acl_xattr_entry){ htole16(tag), htole16(rights), htole32(id) };
}

static int by_tag_and_id(const void *a, const void *b)
{
	const struct posix_acl_xattr_entry *first = a;
	const struct posix_acl_xattr_entry *second = b;
	if (first->e_tag != second->e_tag)
		return le16toh(first->e_tag) - le16toh(second->e_tag);
	return (le32toh(first->e_id) > le32toh(second->e_id)) - (le32toh(first->e_id) < le32toh(second->e_id));
}

static bool write_acl(int folder, const char *which, struct acl *acl)
{
	acl->header.a_version = htole32(POSIX_ACL_XATTR_VERSION);
	qsort(acl->entries, acl->count, sizeof(*acl->entries), by_tag_and_id);
	return fsetxattr(folder, which, acl, sizeof(acl->header) + acl->count * sizeof(*acl->entries), 0) == 0;
}

static void add_base_entries(struct acl *acl, mode_t mode)
{
	add_entry(acl, ACL_USER_OBJ, (mode >> 6) & EVERYTHING, ACL_UNDEFINED_ID);
	add_entry(acl, ACL_GROUP_OBJ, (mode >> 3) & EVERYTHING, ACL_UNDEFINED_ID);
	add_entry(acl, ACL_MASK, (mode >> 3) & EVERYTHING, ACL_UNDEFINED_ID);
	add_entry(acl, ACL_OTHER, mode & EVERYTHING, ACL_UNDEFINED_ID);
}

/* A folder that has no list has the one that its mode amounts to. */
static bool read_access_acl(int folder, struct acl *ret)
{
	ssize_t size = fgetxattr(folder, ACCESS_ACL, ret, offsetof(struct acl, count));
	if (size >= (ssize_t)sizeof(ret->header)) {
		ret->count = ((size_t)size - sizeof(ret->header)) / sizeof(*ret->entries);
		return true;
	}

	struct stat status;
	if (errno != ENODATA || fstat(folder, &status) < 0)
		return false;
	add_base_entries(ret, status.st_mode);
	return true;
}

static char *path_of(const char *name)
{
	return cod_format(COD_PROJECTS_FOLDER "/%s", name);
}

static int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* With a default list the umask does not count. The entry for the gid serves files that are given another group. */
static void set_default_acl(int folder, const char *path, gid_t gid)
{
	struct acl acl = { 0 };
	add_base_entries(&acl, S_IRWXU | S_IRWXG);
	add_entry(&acl, ACL_GROUP, EVERYTHING, gid);
	if (!write_acl(folder, DEFAULT_ACL, &acl))
		cod_log("cannot give %s a default ACL: %m; members need 'umask 007' to share their files", path);
}

bool cod_project_folder_open(const struct cod_project_group *group, bool is_own, struct cod_error *err)
{
	cod_autofree char *path = path_of(group->name);
	bool is_new = mkdir(path, S_IRWXU) == 0;
	if (!is_new && errno != EEXIST)
		return cod_fail_errno(err, "cannot make %s: %m", path);
	if (!is_new && !is_own)
		return true;

	cod_autoclose int folder = open_folder(path);
	struct stat status;
	if (folder < 0 || fstat(folder, &status) < 0)
		return cod_fail_errno(err, "cannot open the folder %s: %m; move it away", path);
	if (status.st_gid == group->gid && (status.st_mode & S_IRWXG))
		return true;

	if (fchown(folder, 0, (gid_t)group->gid) < 0)
		return cod_fail_errno(err, "cannot give %s to its project: %m", path);
	set_default_acl(folder, path, (gid_t)group->gid);

	/* This comes last, so that a run which is cut short leaves a closed folder for the next one to finish. */
	if (fchmod(folder, S_ISGID | S_IRWXU | S_IRWXG) < 0)
		return cod_fail_errno(err, "cannot open %s to its project: %m", path);
	return true;
}

static bool denies_member(const struct posix_acl_xattr_entry *entry, const struct cod_map *members)
{
	if (le16toh(entry->e_tag) != ACL_USER || entry->e_perm != 0)
		return false;

	const struct passwd *user = getpwuid(le32toh(entry->e_id));
	return user && cod_map_get(members, user->pw_name);
}

static bool names_user(const struct acl *acl, uid_t uid)
{
	for (size_t i = 0; i < acl->count; i++)
		if (le16toh(acl->entries[i].e_tag) == ACL_USER && le32toh(acl->entries[i].e_id) == uid)
			return true;
	return false;
}

bool cod_project_folder_shut_out(const struct cod_project_group *group, const struct cod_strings *leavers,
                                 struct cod_error *err)
{
	cod_autofree char *path = path_of(group->name);
	cod_autoclose int folder = open_folder(path);
	struct acl old = { 0 };
	if (folder < 0 || !read_access_acl(folder, &old))
		return errno == EOPNOTSUPP || cod_fail_errno(err, "cannot read the ACL of %s: %m", path);

	cod_automap struct cod_map members = { 0 };
	cod_map_put_strings(&members, &group->members);
	struct acl acl = { 0 };
	for (size_t i = 0; i < old.count; i++)
		if (!denies_member(&old.entries[i], &members))
			acl.entries[acl.count++] = old.entries[i];
	if (acl.count == old.count && leavers->count == 0)
		return true;

	cod_each (name, *leavers) {
		const struct passwd *user = getpwnam(*name);
		if (user && !names_user(&acl, user->pw_uid))
			add_entry(&acl, ACL_USER, 0, user->pw_uid);
	}

	if (!write_acl(folder, ACCESS_ACL, &acl))
		return cod_fail_errno(err, "cannot change the ACL of %s: %m", path);
	return true;
}

bool cod_project_folder_close(const char *name, struct cod_error *err)
{
	cod_autofree char *path = path_of(name);
	cod_autoclose int folder = open_folder(path);
	if (folder < 0 || fchown(folder, 0, (gid_t)-1) < 0 || fchmod(folder, S_ISGID | S_IRWXU) < 0)
		return cod_fail_errno(err, "cannot close %s: %m", path);
	return true;
}
