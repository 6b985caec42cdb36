#include "system/setup_directory.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/net.h"
#include "common/process.h"
#include "system/sssd_conf.h"

#define CONF_PATH "/etc/sssd/sssd.conf"
#define SSHD_CONF_PATH "/etc/ssh/sshd_config.d/cod-directory.conf"
#define OUTDATED_MARK COD_MACHINE_RUN "/sssd-outdated"
#define RESPONDER_SOCKETS "sssd-nss.socket", "sssd-pam.socket", "sssd-pam-priv.socket", "sssd-ssh.socket"
#define CONF_MAX (16 * COD_MIB)
#define START_PATIENCE_MS COD_MINUTE

/* A Match also prevails over the command that a cloud's stock image gives sshd for its own admin's keys. */
static const char sshd_conf[] = "Match User *,!root,!" COD_ADMIN_USER "\n"
				"\tAuthorizedKeysCommand /usr/lib/cod/directory-keys %u\n"
				"\tAuthorizedKeysCommandUser nobody\n";

bool cod_setup_directory_is_possible(void)
{
	return cod_file_exists("/usr/sbin/sssd");
}

bool cod_setup_directory_is_outdated(void)
{
	return cod_file_exists(OUTDATED_MARK);
}

/* NULL if it cannot be read. */
static char *text_of(const char *path)
{
	struct cod_bytes bytes = { 0 };
	return cod_file_read(path, CONF_MAX, &bytes, &(struct cod_error){ 0 }) ? bytes.data : NULL;
}

/* A hook or a user's image may have set sssd up in its own way. */
static bool has_own_conf(void)
{
	cod_autofree char *text = text_of(CONF_PATH);
	return text && cod_after(text, COD_SSSD_CONF_HEADING);
}

/* A NULL @text removes the file. The mark comes first, so that an interrupted run is finished by the next. */
static bool put(const char *path, const char *text, mode_t mode, struct cod_error *err)
{
	cod_autofree char *old = text_of(path);
	if (cod_equal(old ?: "", text ?: ""))
		return true;
	if (!cod_file_put(OUTDATED_MARK, "", 0600, err))
		return false;

	return text ? cod_file_store(path, text, strlen(text), mode, err) : cod_tree_remove(path, err);
}

bool cod_setup_directory_files(const struct cod_directory *directory, struct cod_error *err)
{
	if (!directory && !has_own_conf())
		return true;
	if (!cod_setup_directory_is_possible())
		return cod_fail(err, COD_ERROR_NOT_FOUND,
		                "[directory] needs sssd, which this image lacks; build it with --with directory");

	const struct cod_embedded_file *authorities = directory ? directory->ca_file : NULL;
	if (!put(COD_SSSD_CA_PATH, authorities ? authorities->text : NULL, 0644, err))
		return false;
	if (!put(SSHD_CONF_PATH, directory ? sshd_conf : NULL, 0644, err))
		return false;

	cod_autofree char *conf = directory ? cod_sssd_conf(directory) : NULL;
	return put(CONF_PATH, conf, 0600, err);
}

static bool answers(void)
{
	for (const char *const *responder = COD_ARGV("nss", "pam", "ssh"); *responder; responder++) {
		cod_autofree char *path = cod_format("/var/lib/sss/pipes/%s", *responder);
		cod_autoclose int connection = -1;
		if (!cod_net_unix_connect(SOCK_STREAM, path, &connection, &(struct cod_error){ 0 }))
			return false;
	}
	return true;
}

static bool start_sssd(const struct cod_host *host, struct cod_error *err)
{
	if (!host->services->start(COD_SSSD, NULL, err))
		return false;

	struct cod_backoff backoff = { 10, 200 };
	for (int64_t deadline = cod_now_ms() + START_PATIENCE_MS; !answers(); cod_backoff_sleep(&backoff)) {
		if (!cod_check_interrupt(err) || !host->services->check(COD_SSSD, err))
			return false;
		if (cod_now_ms() >= deadline)
			return cod_fail(err, COD_ERROR_TIMEOUT, "sssd does not answer; see /var/log/sssd");
	}
	return true;
}

bool cod_setup_directory_daemons(const struct cod_host *host, struct cod_error *err)
{
	static bool is_started;
	bool is_wanted = has_own_conf();
	if (is_started == is_wanted && !cod_setup_directory_is_outdated())
		return true;

	/* sssd.conf has sssd start its responders itself, as it must without systemd, and these units would then fail.
	 */
	if (cod_host_has_systemd() && !cod_run(err, "systemctl", is_wanted ? "mask" : "unmask", RESPONDER_SOCKETS))
		return false;

	if (!is_wanted)
		host->services->stop(COD_SSSD);
	else if (!start_sssd(host, err))
		return false;
	is_started = is_wanted;

	/* Without systemd, each connection has an sshd of its own. */
	if (cod_host_has_systemd() && !cod_services_systemctl("try-reload-or-restart", "ssh.service", err))
		return false;
	return cod_tree_remove(OUTDATED_MARK, err);
}

bool cod_setup_directory(const struct cod_host *host, const struct cod_directory *directory, struct cod_error *err)
{
	if (host->kind == COD_MACHINE_EXISTING)
		return true;
	if (directory && !cod_setup_directory_is_possible()) {
		cod_log("this machine does not know the directory's users, as its image lacks sssd");
		return true;
	}

	if (!cod_setup_directory_files(directory, err))
		return false;
	return cod_setup_directory_daemons(host, err);
}
