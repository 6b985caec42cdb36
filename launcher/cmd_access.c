/* cod exec, cod ssh and cod cp. */
#include "cluster/protocol.h"
#include "common/process.h"
#include "launcher/commands.h"
#include "launcher/ssh.h"
#include "launcher/status.h"

#include <signal.h>

#define OWN_FAILURE 255 /* as ssh has it, apart from any status that a command is likely to give */
#define FORWARD_MAX 1024

/* Streams, signals and the exit status are then the program's own. */
static bool become_program(const struct cod_strings *argv, struct cod_error *err)
{
	signal(SIGPIPE, SIG_DFL);
	execvp(argv->items[0], argv->items);
	return cod_fail_errno(err, "cannot run %s: %m", argv->items[0]);
}

static bool wants_display(const struct cod_arguments *arguments)
{
	return cod_flag_given(arguments, "x11") || cod_flag_given(arguments, "trusted-x11");
}

/* Without a display or xauth, ssh would log in all the same, and only the first window would fail. */
static bool forward_display(const struct cod_arguments *arguments, struct cod_strings *argv, struct cod_error *err)
{
	const char *display = getenv("DISPLAY");
	if (!display || !*display)
		return cod_fail_usage(err, "there is no display to forward, as DISPLAY is not set");
	if (!cod_process_need("xauth", "xauth", err))
		return false;
	cod_strings_add(argv, cod_flag_given(arguments, "trusted-x11") ? "-Y" : "-X");
	return true;
}

/* The start of ssh's command line. It reads a forward's parts itself. */
static bool begin_ssh(const struct cod_arguments *arguments, struct cod_strings *argv, struct cod_error *err)
{
	cod_strings_add(argv, "ssh", "-oExitOnForwardFailure=yes");
	cod_json_each (item, json_object_get(arguments->flags, "forward")) {
		const char *forward = json_string_value(item);
		if (strlen(forward) > FORWARD_MAX ||
		    !cod_matches(forward, "[^[:cntrl:]]+:([0-9]{1,5}|/[^[:cntrl:]]+)") ||
		    cod_matches(forward, "[^:/]*:[0-9]+"))
			return cod_fail_usage(
				err, "-L '%.80s' will not do: use PORT:HOST:PORT, as in 8888:compute-1:8888", forward);
		cod_strings_add(argv, "-L", forward);
	}
	if (wants_display(arguments) && !forward_display(arguments, argv, err))
		return false;
	if (!cod_flag_given(arguments, "no-command"))
		return true;
	cod_strings_add(argv, "-N");
	return !arguments->command[0] || cod_fail_usage(err, "give either -N or a command");
}

static bool run_on_machine(struct cod_arguments *arguments, bool by_ssh, struct cod_error *err)
{
	const char *user = cod_flag_text(arguments, "user");
	if (user && cod_flag_given(arguments, "root"))
		return cod_fail_usage(err, "give either --root or --user");
	if (user && !cod_ssh_check_user(user, err))
		return false;
	user = user ?: cod_flag_given(arguments, "root") ? "root" : COD_ADMIN_USER;

	cod_autoremote struct cod_remote remote = { 0 };
	json_auto_t *machine = NULL;
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 }, plain = { 0 };
	if ((by_ssh && !begin_ssh(arguments, &argv, err)) ||
	    !cod_remote_open(cod_named_cluster(arguments), arguments->flags, false, &remote, err) ||
	    !cod_status_find_machine(&remote, cod_flag_text(arguments, "node"), &machine, err))
		return false;
	const char *const *command = (const char *const *)arguments->command;
	/* A terminal merges the two output streams, so there is one only where they end up together anyway. */
	bool terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO);
	if (!(by_ssh || terminal ? cod_ssh_command(&remote, machine, user, command, terminal, &plain, err)
	                         : cod_remote_command(&remote, machine, user, command, &plain, err)))
		return false;
	if (wants_display(arguments))
		cod_ssh_share_display(user, &plain);
	cod_strings_extend(&argv, cod_strings_argv(&plain) + (by_ssh ? 1 : 0));
	return become_program(&argv, err);
}

static bool exec(struct cod_arguments *arguments, struct cod_error *err)
{
	if (!arguments->command[0])
		return cod_fail_usage(err, "expected a command after --, as in: cod exec -- sinfo");
	return run_on_machine(arguments, false, err);
}

static bool ssh(struct cod_arguments *arguments, struct cod_error *err)
{
	return run_on_machine(arguments, true, err);
}

/* As for scp, a colon after a slash is part of a local path. */
static const char *remote_path(const char *operand)
{
	const char *mark = operand + strcspn(operand, ":/");
	return *mark == ':' ? mark + 1 : NULL;
}

static bool copy(struct cod_arguments *arguments, struct cod_error *err)
{
	char **operands = arguments->words;
	if (!remote_path(operands[0]) == !remote_path(operands[1]))
		return cod_fail_usage(err, "exactly one of the two paths should be on a cluster, written NAME:PATH");
	const char *far = operands[remote_path(operands[0]) ? 0 : 1];
	cod_autofree char *name = cod_format("%.*s", (int)strcspn(far, ":"), far);

	cod_autoremote struct cod_remote remote = { 0 };
	json_auto_t *machine = NULL;
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	/* -s is SFTP, under which no shell sees the remote path. */
	cod_strings_add(&argv, "scp", "-s", "-r", "-p");
	if (!cod_remote_open(*name ? name : NULL, arguments->flags, false, &remote, err) ||
	    !cod_status_find_machine(&remote, cod_flag_text(arguments, "node"), &machine, err) ||
	    !cod_ssh_options(&remote, machine, &argv, err))
		return false;
	cod_strings_add(&argv, "--");
	for (int i = 0; i < 2; i++)
		cod_strings_addf(&argv, "%s%s", operands[i] == far ? COD_SSH_ALIAS ":" : "",
		                 remote_path(operands[i]) ?: operands[i]);
	return become_program(&argv, err);
}

#define LOGIN_FLAGS                                                                                                    \
	COD_FLAG_NODE, { .name = "root", .help = "as root, instead of the admin user" },                               \
	{                                                                                                              \
		.name = "user", .value = "USER", .help = "as this user"                                                \
	}

const struct cod_verb cod_exec_verb = {
	.name = "exec",
	.usage = "[NAME] -- COMMAND [ARG]...",
	.summary = "Run a command on the head, in the admin user's home",
	.examples = "  cod exec -- srun -N5 hostname\n"
		    "  cod exec -- sbatch < job.sh\n"
		    "  cod exec lab --node compute-2 --root -- ps ax\n",
	.flags = COD_FLAGS(LOGIN_FLAGS),
	.max_words = 1,
	.takes_command = true,
	.failure_status = OWN_FAILURE,
	COD_TAKES_ACCESS_FLAGS,
	.run = exec,
};

const struct cod_verb cod_ssh_verb = {
	.name = "ssh",
	.usage = "[NAME] [-- COMMAND [ARG]...]",
	.summary = "Log in to the head",
	.examples = "  cod ssh -N -L 8888:compute-1:8888\n"
		    "  cod ssh --node compute-1 -N -L 8888:localhost:8888\n"
		    "  cod ssh -X -- srun --x11 xclock\n",
	.flags = COD_FLAGS(
		LOGIN_FLAGS,
		{ .name = "forward",
	          .letter = 'L',
	          .value = "PORT:HOST:PORT",
	          .help = "forward a port of this host, as ssh does",
	          .repeats = true },
		{ .name = "no-command", .letter = 'N', .help = "only forward, until interrupted" },
		{ .name = "x11", .letter = 'X', .help = "forward this host's X display, as ssh does" },
		{ .name = "trusted-x11", .letter = 'Y', .help = "the same, with full access to the display" }),
	.max_words = 1,
	.takes_command = true,
	.failure_status = OWN_FAILURE,
	COD_TAKES_ACCESS_FLAGS,
	.run = ssh,
};

const struct cod_verb cod_cp_verb = {
	.name = "cp",
	.usage = "SOURCE DEST",
	.summary = "Copy a file or folder to or from a cluster, whose side is written NAME:PATH",
	.examples = "  cod cp project mycluster:\n"
		    "  cod cp mycluster:project/results .\n",
	.flags = COD_FLAGS(COD_FLAG_NODE),
	.min_words = 2,
	.max_words = 2,
	COD_TAKES_ACCESS_FLAGS,
	.run = copy,
};
