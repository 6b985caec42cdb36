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

#define OUTPUT_MAX (256 * COD_MIB)
#define ERRORS_KEPT (16 * COD_KIB)
#define LAST_WORDS_MAX 3000
#define STOP_GRACE_MS (20 * COD_SECOND)

struct account {
	uid_t uid;
	gid_t gid;
};

static bool find_account(const char *user, struct account *ret, struct cod_error *err)
{
	struct passwd entry, *found = NULL;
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
	return find_account(user, &account, err) &&
	       (switch_to(&account) || cod_fail_errno(err, "cannot become the user %s: %m", user));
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
	return path || cod_fail(err, COD_ERROR_NOT_FOUND, "%s is not installed; get it with: sudo apt install %s", program, package);
}

static void merge_environment(const char *const *extra, struct cod_strings *merged)
{
	if (extra)
		cod_strings_extend(merged, extra);
	size_t overrides = merged->count;
	for (char **own = environ; *own; own++) {
		size_t i = 0, name_length = strcspn(*own, "=") + 1;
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

/* Between fork and exec, perhaps of a threaded program: nothing here allocates. */
static bool prepare_child(const struct cod_command *command, const struct account *account)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);

	int input = command->input || command->shares_input ? command->input : open("/dev/null", O_RDONLY | O_CLOEXEC);
	return redirect(input, STDIN_FILENO) && redirect(command->output, STDOUT_FILENO) &&
	       redirect(command->errors, STDERR_FILENO) && (!command->detached || setsid() >= 0) &&
	       (!command->folder || chdir(command->folder) == 0) && (!command->user || switch_to(account)) &&
	       (!command->prepare || command->prepare(command->context));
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
	cod_cleanup(cod_strings_free) struct cod_strings environment = { 0 };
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

enum {
	OUTPUT,
	ERRORS,
	ENDED
};

struct capture {
	const struct cod_command *command;
	struct pollfd watch[3];
	struct cod_bytes stream[2];
	size_t lines_told; /* bytes of the error stream that on_line() has seen */
};

static void capture_free(struct capture *capture)
{
	for (size_t i = 0; i < COD_COUNT(capture->watch); i++)
		cod_closep(&capture->watch[i].fd);
	cod_bytes_free(&capture->stream[OUTPUT]);
	cod_bytes_free(&capture->stream[ERRORS]);
}

static void digest_errors(struct capture *capture)
{
	struct cod_bytes *errors = &capture->stream[ERRORS];
	for (char *line, *end;
	     capture->command->on_line && (end = strchr(line = errors->data + capture->lines_told, '\n'));
	     *end = '\n') {
		*end = '\0';
		capture->command->on_line(line, capture->command->context);
		capture->lines_told += (size_t)(end - line) + 1;
	}
	if (errors->size > 2 * ERRORS_KEPT) {
		size_t dropped = errors->size - ERRORS_KEPT;
		memmove(errors->data, errors->data + dropped, ERRORS_KEPT + 1);
		errors->size = ERRORS_KEPT;
		capture->lines_told -= (size_t)cod_min((int64_t)dropped, (int64_t)capture->lines_told);
	}
}

/* Reads until the program has ended and its pipes are empty; a daemon that it left may hold them open. */
static bool collect(struct capture *capture, struct cod_error *err)
{
	const char *name = capture->command->argv[0];
	int64_t timeout = capture->command->timeout_ms ?: COD_MINUTE, deadline = cod_now_ms() + timeout;
	while (cod_check_interrupt(err)) {
		if (cod_now_ms() >= deadline)
			return cod_fail(err, COD_ERROR_TIMEOUT, "%s did not finish in %lld s", name, (long long)timeout / 1000);
		if (capture->stream[OUTPUT].size > OUTPUT_MAX)
			return cod_fail(err, COD_ERROR_TOO_LARGE, "%s printed more than %zu bytes", name, OUTPUT_MAX);
		if (poll(capture->watch, COD_COUNT(capture->watch), 250) <= 0)
			continue;
		if (!capture->watch[OUTPUT].revents && !capture->watch[ERRORS].revents)
			return true;
		for (int i = OUTPUT; i <= ERRORS; i++) {
			char block[64 * COD_KIB];
			if (!capture->watch[i].revents)
				continue;
			ssize_t count = read(capture->watch[i].fd, block, sizeof(block));
			if (count > 0)
				cod_bytes_append(&capture->stream[i], block, (size_t)count);
			else
				cod_closep(&capture->watch[i].fd);
		}
		digest_errors(capture);
	}
	return false;
}

static const char *last_words(struct capture *capture)
{
	char *text = cod_trim(capture->stream[ERRORS].data);
	const char *words = cod_last_lines(*text ? text : cod_trim(capture->stream[OUTPUT].data), 25);
	size_t length = strlen(words);
	return length > LAST_WORDS_MAX ? words + length - LAST_WORDS_MAX : words;
}

bool cod_process_run(const struct cod_command *command, char **ret_output, struct cod_error *err)
{
	cod_cleanup(capture_free) struct capture capture = { .command = command };
	int ends[2][2] = { { -1, -1 }, { -1, -1 } };
	bool piped = pipe2(ends[OUTPUT], O_CLOEXEC) == 0 && pipe2(ends[ERRORS], O_CLOEXEC) == 0;
	cod_autoclose int output = ends[OUTPUT][1], errors = ends[ERRORS][1];
	for (int i = OUTPUT; i <= ENDED; i++)
		capture.watch[i] = (struct pollfd){ .fd = i == ENDED ? -1 : ends[i][0], .events = POLLIN };
	if (!piped)
		return cod_fail_errno(err, "cannot run %s: %m", command->argv[0]);
	cod_bytes_append(&capture.stream[OUTPUT], "", 0);
	cod_bytes_append(&capture.stream[ERRORS], "", 0);

	struct cod_command wired = *command;
	wired.output = command->output ?: ret_output ? output : errors;
	wired.errors = command->errors ?: errors;
	pid_t pid;
	if (!cod_process_start(&wired, &pid, err))
		return false;
	cod_closep(&output);
	cod_closep(&errors);

	capture.watch[ENDED].fd = pidfd_open(pid, 0);
	if (capture.watch[ENDED].fd < 0 ? !cod_fail_errno(err, "cannot watch %s: %m", command->argv[0])
	                                : !collect(&capture, err)) {
		cod_process_stop(pid, STOP_GRACE_MS);
		return false;
	}
	int status = cod_process_wait(pid);
	if (status != 0) {
		const char *words = last_words(&capture), *message = strstr(words, ": ");
		if (command->speaks_for_itself && message)
			return cod_check_interrupt(err) && cod_fail(err, COD_ERROR_FAILED, "%s", message + 2);
		return cod_check_interrupt(err) &&
		       cod_fail(err, COD_ERROR_FAILED, "%s failed with status %d%s%s", command->argv[0], status,
		                !*words               ? ""
		                : strchr(words, '\n') ? ":\n"
		                                      : ": ",
		                words);
	}
	if (ret_output)
		*ret_output = cod_take(capture.stream[OUTPUT].data);
	return true;
}

void cod_process_raise_file_limit(void)
{
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}
