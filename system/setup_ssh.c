#include "cluster/identifiers.h"
#include "cluster/protocol.h"
#include "common/crypto.h"
#include "common/process.h"
#include "system/setup.h"

#define HOST_KEY "/etc/ssh/ssh_host_ed25519_key"
#define ED25519_KEY_SIZE 32
#define PAM_RULES "/etc/pam.d/sshd"

static const char job_gate[] =
	"account [success=2 default=ignore] pam_listfile.so quiet item=user sense=allow onerr=fail "
	"file=" COD_ADMINS_PATH "\n"
	"account [success=1 default=ignore] pam_succeed_if.so quiet uid <= 1000\n"
	"account required pam_slurm_adopt.so\n";

static bool put_host_key(const char *private_key, const char *public_key, struct cod_error *err)
{
	if (!cod_file_put(HOST_KEY, private_key, 0600, err))
		return false;
	return cod_file_put(HOST_KEY ".pub", public_key, 0644, err);
}

/* Running ssh-keygen would be a quarter of what a local node spends before slurmd. sshd reads PEM since 9.6. */
static bool make_host_key(struct cod_error *err)
{
	static const char start[] = "\0\0\0\013ssh-ed25519\0\0\0\040"; /* RFC 8709: each part follows its length */
	size_t size = ED25519_KEY_SIZE;
	unsigned char blob[sizeof(start) - 1 + ED25519_KEY_SIZE];
	cod_cleanup(EVP_PKEY_freep) EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
	if (!key || !EVP_PKEY_get_raw_public_key(key, mempcpy(blob, start, sizeof(start) - 1), &size))
		return cod_fail(err, COD_ERROR_FAILED, "OpenSSL cannot make an SSH host key");

	cod_autofree char *pem = cod_key_to_pem(key);
	cod_autofree char *encoded = cod_base64(blob, sizeof(blob));
	cod_autofree char *line = cod_format("ssh-ed25519 %s cod\n", encoded);
	return put_host_key(pem, line, err);
}

static bool install_host_key(const struct cod_key_pair *given, struct cod_error *err)
{
	if (given)
		return put_host_key(given->private_key ?: "", given->public_key ?: "", err);

	/* The public half is written last, so without it the pair is what a power cut left. */
	cod_autofree char *existing = cod_file_text(HOST_KEY ".pub");
	if (cod_ssh_key_is_valid(existing))
		return true;
	return make_host_key(err);
}

bool cod_setup_host_key(const struct cod_key_pair *given, char **ret_public, struct cod_error *err)
{
	if (!install_host_key(given, err))
		return false;

	struct cod_bytes public_key;
	if (!cod_file_read(HOST_KEY ".pub", COD_KIB, &public_key, err))
		return false;

	*ret_public = cod_trim(public_key.data);
	return true;
}

bool cod_setup_has_host_key(const struct cod_key_pair *pair)
{
	cod_autofree char *installed = cod_file_text(HOST_KEY ".pub");
	return cod_equal(installed, pair->public_key);
}

bool cod_setup_change_host_key(const struct cod_key_pair *pair, struct cod_error *err)
{
	if (!install_host_key(pair, err))
		return false;

	/* Without systemd, each connection has an sshd of its own. A reload would return before the key was read. */
	return !cod_host_has_systemd() || cod_services_systemctl("try-restart", "ssh.service", err);
}

bool cod_setup_ssh(const struct cod_host *host, const struct cod_admin_keys *keys, struct cod_error *err)
{
	if (!cod_setup_boot_keys(host, keys, err))
		return false;
	return host->services->start(COD_SSHD, NULL, err);
}

bool cod_setup_admin_password(const char *hash, struct cod_error *err)
{
	if (cod_is_empty(hash))
		return true;

	/* The hash goes by standard input, as anyone can read a command line. */
	cod_autofree char *line = cod_format(COD_ADMIN_USER ":%s\n", hash);
	cod_autoclose int input = -1;
	if (!cod_process_input(line, &input, err))
		return false;

	struct cod_command command = { .argv = COD_ARGV("chpasswd", "--encrypted"), .input = input };
	return cod_process_run(&command, NULL, err);
}

bool cod_setup_job_gate(struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes old = { 0 };
	if (!cod_file_read(PAM_RULES, COD_MIB, &old, err))
		return false;
	if (strstr(old.data, "pam_slurm_adopt"))
		return true;

	/* The gate comes first, as sssd's package has the common rules end early for this machine's own users. */
	cod_autofree char *text = cod_copy(job_gate);
	/* The usual session has pam_systemd, which would take it out of the job's cgroup again. */
	for (char *rest = old.data, *line; (line = strsep(&rest, "\n"));)
		cod_append(&text, "%s%s\n", line, cod_equal(line, "@include common-session") ? "-noninteractive" : "");
	return cod_file_put(PAM_RULES, text, 0644, err);
}
