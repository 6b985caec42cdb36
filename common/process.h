/* Other programs, always run from an argument vector. */
#pragma once

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

#include <sys/types.h>

struct cod_command {
	const char *const *argv;
	const char *const *environment; /* NAME=VALUE, over this process's own */
	const char *name;               /* what a message calls the program; NULL is argv[0] */
	const char *folder;
	const char *user;
	/* Descriptors for the standard streams. 0 means /dev/null for input, and this process's own for output. */
	int input, output, errors;
	bool shares_input;      /* reads this process's standard input */
	bool detached;          /* in a session of its own, out of the terminal's reach */
	bool speaks_for_itself; /* it is one of cod's, whose "name: message" needs no word from the caller */
	/* Runs in the child just before the program does; false with errno set gives up. */
	bool (*prepare)(void *context);
	/* cod_process_run() calls this with each line of the program's error stream. */
	void (*on_line)(const char *line, void *context);
	void *context;
	int64_t timeout_ms; /* for cod_process_run(); 0 is one minute */

	/*
	 * If these are not NULL, cod_process_run() fills them in, also when it fails. The status is as a shell gives
	 * it, or -1 if the program did not run to its end. With it, the output too is handed over whatever the status.
	 */
	int *exit_status;
	char **error_output; /* the end of its error stream, trimmed; never NULL, and the caller's to free */
};

/* Starts a program. One that cannot be run is an error here, not an exit status. */
bool cod_process_start(const struct cod_command *command, pid_t *ret_pid, struct cod_error *err);

/*
 * Runs a program to its end, and stops it on a time-out or an interruption. Its output goes to @ret_output, if
 * that is given. A failure carries the program's last words.
 */
bool cod_process_run(const struct cod_command *command, char **ret_output, struct cod_error *err);
#define cod_run(err, ...) cod_process_run(&(struct cod_command){ .argv = COD_ARGV(__VA_ARGS__) }, NULL, err)

/* A descriptor from which a program can read @text, which no command line should hold. */
bool cod_process_input(const char *text, int *ret_fd, struct cod_error *err);

/* Waits for a child, and gives its exit status as a shell would. An interruption is passed on to it. */
int cod_process_wait(pid_t pid);
/* Asks a child to end, kills it after @grace_ms, and collects it. */
void cod_process_stop(pid_t pid, int64_t grace_ms);
/* Whether the process behind @pidfd ends within @timeout_ms. */
bool cod_process_ended(int pidfd, int64_t timeout_ms);
int cod_process_exit_status(int wait_status);

/* The path of @program on PATH or in the sbin folders, or NULL. */
char *cod_process_find(const char *program);
/* Fails, naming the Debian @package that has it, unless @program is installed. */
bool cod_process_need(const char *program, const char *package, struct cod_error *err);
/* Becomes @user for good. */
bool cod_process_become(const char *user, struct cod_error *err);
/* Raises the limit on open files as far as is allowed. */
void cod_process_raise_file_limit(void);
