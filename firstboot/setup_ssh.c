#include "cluster/protocol.h"
#include "common/process.h"
#include "firstboot/setup.h"

#include <pwd.h>
#include <sys/mman.h>

#define HOST_KEY "/etc/ssh/ssh_host_ed25519_key"
/* Outside /home, so that the admin gets in while that is not mounted. The image's sshd_config names it. */
#define AUTHORIZED_KEYS "/etc/ssh/authorized_keys.d"

static bool install_host_key(const json_t *given, struct cod_error *err)
{
	if (given)
		return cod_file_put(HOST_KEY, cod_json_text(given, "private"), 0600, err) &&
		       cod_file_put(HOST_KEY ".pub", cod_json_text(given, "public"), 0644, err);
	/* The public half is written last, so without it the pair is what a power cut left. */
	cod_autofree char *existing = cod_file_text(HOST_KEY ".pub");
	if (existing && cod_ssh_key_is_valid(existing))
		return true;
	unlink(HOST_KEY);
	return cod_run(err, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "cod", "-f", HOST_KEY);
}

bool cod_setup_host_key(const json_t *given, char **ret_public, struct cod_error *err)
{
	struct cod_bytes public_key;
	if (!install_host_key(given, err) || !cod_file_read(HOST_KEY ".pub", COD_KIB, &public_key, err))
		return false;
	*ret_public = cod_trim(public_key.data);
	return true;
}

bool cod_setup_ssh(struct cod_machine *machine, const json_t *admin_keys, struct cod_error *err)
{
	cod_autofree char *own = cod_json_join(admin_keys, "\n"),
			  *offered = cod_json_join(machine->platform.ssh_keys, "\n");
	cod_autofree char *lines = cod_format("%s\n%s\n", own, offered);
	return cod_folder_make(AUTHORIZED_KEYS, 0755, err) &&
	       cod_file_put(AUTHORIZED_KEYS "/" COD_ADMIN_USER, lines, 0644, err) &&
	       machine->services->start(COD_SSHD, NULL, err);
}

bool cod_setup_admin_password(const char *hash, struct cod_error *err)
{
	if (!*hash)
		return true;
	/* By standard input, as anyone can read a command line. */
	cod_autofree char *line = cod_format(COD_ADMIN_USER ":%s\n", hash);
	cod_autoclose int input = memfd_create("password", MFD_CLOEXEC);
	if (input < 0 || !cod_write_all(input, line, strlen(line)) || lseek(input, 0, SEEK_SET) < 0)
		return cod_fail(err, errno, "cannot set the admin's password: %m");
	return cod_process_run(&(struct cod_command){ .argv = COD_ARGV("chpasswd", "--encrypted"), .input = input },
	                       NULL, err);
}

bool cod_setup_admin_home(struct cod_error *err)
{
	const struct passwd *admin = getpwnam(COD_ADMIN_USER);
	if (!admin)
		return cod_fail(err, ENOENT, "the image has no user named " COD_ADMIN_USER);
	if (cod_file_exists(admin->pw_dir))
		return true;

	/* Filled aside, so that it appears whole. */
	cod_autofree char *draft = cod_format("%s.new", admin->pw_dir);
	cod_cleanup(cod_strings_free) struct cod_strings files = { 0 };
	cod_folder_list("/etc/skel", &files);
	if (!cod_folder_make(draft, 0700, err))
		return false;
	for (size_t i = 0; i < files.count; i++) {
		cod_autofree char *from = cod_format("/etc/skel/%s", files.items[i]);
		cod_autofree char *to = cod_format("%s/%s", draft, files.items[i]);
		struct stat status;
		if (stat(from, &status) < 0 || !S_ISREG(status.st_mode))
			continue;
		if (!cod_file_copy(from, to, status.st_mode & 0777, err))
			return false;
		if (chown(to, admin->pw_uid, admin->pw_gid) < 0)
			return cod_fail(err, errno, "cannot set the owner of %s: %m", to);
	}
	return (chown(draft, admin->pw_uid, admin->pw_gid) == 0 && rename(draft, admin->pw_dir) == 0) ||
	       cod_fail(err, errno, "cannot make %s: %m", admin->pw_dir);
}
