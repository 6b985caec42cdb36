/* What head and nodes alike set up before Slurm starts. Each step can be repeated. */
#pragma once

#include "cluster/admins.h"
#include "common/file.h"
#include "system/host.h"

/* This is outside /home, so that the admin gets in while that is not mounted. The image's sshd_config names it. */
#define COD_AUTHORIZED_KEYS "/etc/ssh/authorized_keys.d"

/* Puts @lines, which may be NULL, at the top of @path, in place of those that an earlier run put there. */
bool cod_setup_put_first(const char *path, const char *lines, struct cod_error *err);
/* Sets the host name, and has the head resolve the other nodes'. An existing machine only learns where the head is. */
bool cod_setup_names(const struct cod_host *host, const char *name, const char *own_address, const char *head_address,
                     struct cod_error *err);
/* Undoes that on an existing machine. */
bool cod_setup_forget_names(struct cod_error *err);

/* Has apt, logins, jobs and hooks use the proxy @url, or none for NULL. The head's name must resolve. */
bool cod_setup_proxy(const char *url, struct cod_error *err);

/* Installs @given as the SSH host key; given NULL, makes one unless there is one. */
bool cod_setup_host_key(const struct cod_key_pair *given, char **ret_public, struct cod_error *err);
/* Whether @pair is the installed one. */
bool cod_setup_has_host_key(const struct cod_key_pair *pair);
/* Installs @pair while sshd runs, and returns once that shows it. Those who are logged in stay so. */
bool cod_setup_change_host_key(const struct cod_key_pair *pair, struct cod_error *err);
/* Lets @keys and those that the provider offers in as the admin user. @keys is NULL on a node that has not joined. */
bool cod_setup_boot_keys(const struct cod_host *host, const struct cod_admin_keys *keys, struct cod_error *err);
/* Does that, and starts sshd. */
bool cod_setup_ssh(const struct cod_host *host, const struct cod_admin_keys *keys, struct cod_error *err);
/* Changes @keys on a machine that has booted. */
bool cod_setup_admin_keys(const struct cod_admin_keys *keys, struct cod_error *err);
/* Lists the users who have admin = yes, a name to a line. */
#define COD_ADMINS_PATH "/etc/security/cod-admins"
/* Gives sudo to the admins among @users. Any other who had it loses it, with what they are running under it. */
bool cod_setup_admins(const struct cod_users *users, struct cod_error *err);
/* @hash may be NULL. sshd takes no password, so it serves the serial console only. */
bool cod_setup_admin_password(const char *hash, struct cod_error *err);
/* Lets users who are not admins in only while they have a job here, whose limits then hold for their session. */
bool cod_setup_job_gate(struct cod_error *err);

/* In /etc/passwd, the comment of the users that cod has made ends with this. */
#define COD_USER_MARK "cod user"
/* Keeps useradd and groupadd, as a hook or cloud-init runs them, below the uids that cod picks. */
bool cod_setup_reserve_uids(struct cod_error *err);
/* Makes this machine have @users. Any other that cod has made goes, with their processes. Locks take effect. */
bool cod_setup_users(const struct cod_users *users, struct cod_error *err);
/* Fails where that would, for a name or a uid that is taken. */
bool cod_setup_check_users(const struct cod_users *users, struct cod_error *err);
/* On the head: the missing homes of the admin and of @spec's users, and /apps. */
bool cod_setup_homes(const struct cod_spec *spec, struct cod_error *err);
/* The home of one user, unless they have it already. */
bool cod_setup_home(const char *name, struct cod_error *err);
bool cod_setup_apps(struct cod_error *err);
/* For a removed user: should the name be added again, the keys in that home are to let nobody in. */
bool cod_setup_distrust_home_keys(const struct cod_spec *spec, const char *name, struct cod_error *err);
void cod_setup_trust_home_keys(const char *name);

/* False if @hook is NULL, or has succeeded since this boot. */
bool cod_setup_hook_is_due(const struct cod_embedded_file *hook);
/* Runs @hook, if it is due. */
bool cod_setup_hook(const struct cod_host *host, const struct cod_embedded_file *hook, int64_t timeout_s,
                    struct cod_error *err);
/* Has the hook run again, as after a boot. */
void cod_setup_forget_hook(void);

/* Writes the program with which Slurm reboots this node. */
bool cod_setup_reboot(const struct cod_host *host, struct cod_error *err);

/* Starts munged on @key, whatever key a munged that is already running holds. */
bool cod_setup_munge(const struct cod_host *host, const struct cod_bytes *key, struct cod_error *err);
bool cod_setup_munge_answers(void);
/* Waits until munged answers. */
bool cod_setup_await_munge(struct cod_error *err);

/* Sets the clock by the head's if they are far apart, as munge would refuse every message. */
bool cod_setup_clock(int64_t head_time_ms, int64_t round_trip_ms, struct cod_error *err);

/* Mounts the @folders that the head exports, waiting for it to do so. */
bool cod_setup_shared_folders(const struct cod_mounts *folders, struct cod_error *err);
/* Mounts the user's @mounts, waiting for a server that is not ready. */
bool cod_setup_mounts(const struct cod_host *host, const struct cod_mounts *mounts, struct cod_error *err);
/* The same before @hook, which may bring what they need. So with a hook, a failure only sets *@ret_try_again. */
bool cod_setup_mounts_before_hook(const struct cod_host *host, const struct cod_mounts *mounts,
                                  const struct cod_embedded_file *hook, bool *ret_try_again, struct cod_error *err);
/* That, the hook, and the second try, for a machine that has booted. */
bool cod_setup_mounts_and_hook(const struct cod_host *host, const struct cod_mounts *mounts,
                               const struct cod_embedded_file *hook, int64_t timeout_s, struct cod_error *err);
/* Detaches those of @old that @staying does not have as they are. Files that are open there stay so. */
void cod_setup_unmount_others(const struct cod_mounts *old, const struct cod_mounts *staying);
/* Whether going from the @old mounts to the @new ones would take files from under a running job. */
bool cod_setup_mounts_disturb_jobs(const struct cod_mounts *old, const struct cod_mounts *new);
/* Writes out what is pending on them, as far as it can. */
void cod_setup_flush_mounts(const struct cod_mounts *mounts);
