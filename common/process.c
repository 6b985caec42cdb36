#include "common/process.h"

#include "common/clock.h"

#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/wait.h>

struct account {
	uid_t uid;
	gid_t gid;
};

static bool find_account(const char *user, struct account *ret, struct cod_error *err)
{
	struct passwd entry;
	struct passwd *found = NULL;
	char strings[4096];
	getpwnam_r(user, &entry, strings, sizeof(strings), &found);
	if (!found)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "there is no user named %s", user);
	*ret = (struct account){ .uid = entry.pw_uid, .gid = entry.pw_gid };
	return true;
}

static bool switch_to(const struct account *account)
{
	return setgroups(0, NULL) == 0 && setgid(account->gid) == 0 && setuid(account->uid) == 0;
}

bool cod_process_become(const char *user, struct cod_error *err)
{
	struct account account;
	if (!find_account(user, &account, err))
		return false;
	if (!switch_to(&account))
		return cod_fail_errno(err, "cannot become the user %s: %m", user);
	return true;
}

char *cod_process_find(const char *program)
{
	if (strchr(program, '/'))
		return access(program, X_OK) == 0 ? cod_copy(program) : NULL;

	/* An ordinary user's PATH lacks sbin, where mke2fs and its kind live. */
	cod_autofree char *folders = cod_format("%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin:/bin");
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		cod_autofree char *path = cod_format("%s/%s", folder, program);
		if (*folder && access(path, X_OK) == 0)
			return cod_take(path);
	}
	return NULL;
}

bool cod_process_need(const char *program, const char *package, struct cod_error *err)
{
	cod_autofree char *path = cod_process_find(program);
	if (!path)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "%s is not installed; get it with: sudo apt install %s",
		                program, package);
	return true;
}

static void merge_environment(const char *const *extra, struct cod_strings *merged)
{
	if (extra)
		cod_strings_extend(merged, extra);
	size_t overrides = merged->count;
	for (char **own = environ; *own; own++) {
		size_t i = 0;
		size_t name_length = strcspn(*own, "=") + 1;
		while (i < overrides && strncmp(merged->items[i], *own, name_length) != 0)
			i++;
		if (i == overrides)
			cod_strings_add(merged, *own);
	}
}

static bool redirect(int from, int to)
{
	return from == 0 || dup2(from, to) >= 0;
}

/* This runs between fork and exec, perhaps of a threaded program, so nothing here may allocate. */
static bool prepare_child(const struct cod_command *command, const struct account *account)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);

	int input = command->input;
	if (input == 0 && !command->shares_input)
		input = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (!redirect(input, STDIN_FILENO))
		return false;
	if (!redirect(command->output, STDOUT_FILENO))
		return false;
	if (!redirect(command->errors, STDERR_FILENO))
		return false;

	if (command->detached && setsid() < 0)
		return false;
	if (command->folder && chdir(command->folder) < 0)
		return false;
	if (command->user && !switch_to(account))
		return false;

	return !command->prepare || command->prepare(command->context);
}

bool cod_process_start(const struct cod_command *command, pid_t *ret_pid, struct cod_error *err)
{
	const char *name = command->argv[0];
	/* A path is taken as it is, since prepare() may change the root that it refers to. */
	cod_autofree char *program = strchr(name, '/') ? cod_copy(name) : cod_process_find(name);
	if (!program)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "cannot run %s: it is not installed, or not on PATH", name);

	struct account account = { 0 };
	if (command->user && !find_account(command->user, &account, err))
		return false;

	cod_autostrings struct cod_strings environment = { 0 };
	merge_environment(command->environment, &environment);

	int report[2];
	if (pipe2(report, O_CLOEXEC) < 0)
		return cod_fail_errno(err, "cannot run %s: %m", name);
	cod_autoclose int report_in = report[0];

	pid_t pid = fork();
	if (pid == 0) {
		if (prepare_child(command, &account))
			execve(program, (char *const *)command->argv, environment.items);
		int failure = errno;
		cod_write_all(report[1], &failure, sizeof(failure));
		_exit(127);
	}
	cod_closep(&report[1]);
	if (pid < 0)
		return cod_fail_errno(err, "cannot run %s: %m", name);

	int failure;
	if (TEMP_FAILURE_RETRY(read(report_in, &failure, sizeof(failure))) == sizeof(failure)) {
		cod_process_wait(pid);
		return cod_fail_system(err, failure, "cannot run %s: %s", name, strerror(failure));
	}
	*ret_pid = pid;
	return true;
}

bool cod_process_input(const char *text, int *ret_fd, struct cod_error *err)
{
	cod_autoclose int fd = memfd_create("input", MFD_CLOEXEC);
	if (fd < 0 || !cod_write_all(fd, text, strlen(text)) || lseek(fd, 0, SEEK_SET) < 0)
		return cod_fail_errno(err, "cannot prepare a program's input: %m");
	*ret_fd = cod_take_fd(&fd);
	return true;
}

int cod_process_exit_status(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

int cod_process_wait(pid_t pid)
{
	int status;
	while (waitpid(pid, &status, 0) < 0) {
		if (errno != EINTR)
			return 255;
		if (cod_interrupted())
			kill(pid, cod_interrupted());
	}
	return cod_process_exit_status(status);
}

bool cod_process_ended(int pidfd, int64_t timeout_ms)
{
	struct pollfd watch = { .fd = pidfd, .events = POLLIN };
	int64_t deadline = cod_now_ms() + timeout_ms;
	return TEMP_FAILURE_RETRY(poll(&watch, 1, (int)cod_max(0, deadline - cod_now_ms()))) > 0;
}

void cod_process_stop(pid_t pid, int64_t grace_ms)
{
	cod_autoclose int pidfd = pidfd_open(pid, 0);
	/* A detached child's whole group is told, as a terminal would have done. */
	pid_t target = getpgid(pid) == pid ? -pid : pid;
	kill(target, SIGTERM);
	if (!cod_process_ended(pidfd, grace_ms))
		kill(target, SIGKILL);
	cod_process_wait(pid);
}

void cod_process_raise_file_limit(void)
{
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}
