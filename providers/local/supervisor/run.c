/* The supervisor proper: PID 1 of the namespaces that hold a cluster's bridge and machines. */
#include "common/clock.h"
#include "common/crypto.h"
#include "common/net.h"
#include "common/userns.h"
#include "providers/local/control.h"
#include "providers/local/supervisor/commands.h"
#include "providers/local/supervisor/container.h"
#include "providers/local/supervisor/fleet.h"
#include "providers/local/supervisor/network.h"
#include "providers/local/supervisor/outbound.h"
#include "providers/local/supervisor/shares.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>

#define REQUEST_TIMEOUT_SECONDS 5
#define HEAD_REQUEST_MAX (256 * COD_KIB)
#define ANSWER_BUFFER (1024 * 1024)

struct supervisor {
	const char *folder, *image;
	int listener, signals;
	struct cod_fleet fleet;
	struct cod_shares shares;
	struct cod_outbound outbound;
	json_t *templates; /* by group */
	bool halting;
	int head_listener; /* -1 until the head is trusted */
	char head_key[COD_SHA256_HEX];
};

struct exchange {
	const json_t *request;
	json_t *answer;
	bool from_head;
	int passed_fd; /* closed once it has been sent */
};

static bool do_list(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	(void)err;
	return json_object_set_new(exchange->answer, "machines", cod_fleet_describe(&self->fleet)) == 0;
}

static bool do_start(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	struct cod_guest *guest;
	if (!cod_fleet_start(&self->fleet, json_object_get(exchange->request, "machine"), &guest, err))
		return false;
	json_object_set(exchange->answer, "instance", json_object_get(guest->machine, "instance"));
	return cod_guest_await_init(guest, err);
}

static bool do_define(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	json_t *machine = json_object_get(exchange->request, "machine");
	return json_object_set(self->templates, cod_json_text(machine, "group"), machine) == 0 ||
	       cod_fail(err, COD_ERROR_INVALID, "no machine was described");
}

static bool do_grow(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	const char *group = cod_json_text(exchange->request, "group");
	const json_t *template = json_object_get(self->templates, group);
	if (!template)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "group %s is not defined; run 'cod start'", group);
	struct cod_guest *guest;
	while ((int64_t)cod_fleet_count_running(&self->fleet, group) < cod_json_integer(exchange->request, "size"))
		if (!cod_fleet_start(&self->fleet, template, &guest, err))
			return false;
	return true;
}

static bool do_remove(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	(void)err;
	int64_t left = 0;
	cod_json_each (instance, json_object_get(exchange->request, "instances")) {
		struct cod_guest *guest = cod_fleet_find(&self->fleet, json_string_value(instance));
		if (guest) {
			guest->removing = true;
			cod_guest_shut_down(guest);
			left++;
		}
	}
	cod_json_set_integer(exchange->answer, "left", left);
	return true;
}

static bool pass(struct exchange *exchange, int fd, struct cod_error *err)
{
	exchange->passed_fd = fd;
	return fd >= 0 || cod_fail_errno(err, "cannot open a descriptor: %m");
}

static bool do_hold(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	const char *instance = cod_json_text(exchange->request, "instance");
	if (!*instance)
		return pass(exchange, pidfd_open(1, 0), err);
	struct cod_guest *guest = cod_fleet_find(&self->fleet, instance);
	if (!guest)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "there is no machine %s", instance);
	return cod_guest_await_init(guest, err) && pass(exchange, dup(guest->pidfd), err);
}

static bool do_socket(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	(void)self;
	return pass(exchange, socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), err);
}

static bool do_halt(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	(void)exchange, (void)err;
	return self->halting = true;
}

static bool do_trust(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	snprintf(self->head_key, sizeof(self->head_key), "%s", cod_json_text(exchange->request, "key"));
	/* A connection that says nothing is not even accepted. */
	return self->head_listener >= 0 ||
	       (cod_net_listen(SOCK_STREAM, COD_CONTROL_PORT, &self->head_listener, err) &&
	        (setsockopt(self->head_listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){ 60 }, sizeof(int)) == 0 ||
	         cod_fail_errno(err, "cannot listen for the head: %m")));
}

static const struct {
	const char *name;
	bool (*run)(struct supervisor *self, struct exchange *exchange, struct cod_error *err);
	bool while_halting, for_head;
} requests[] = {
	{ "list", do_list, .while_halting = true, .for_head = true },
	{ "grow", do_grow, .for_head = true },
	{ "remove", do_remove, .while_halting = true, .for_head = true },
	{ "halt", do_halt, .while_halting = true, .for_head = true },
	{ "start", do_start, .while_halting = false },
	{ "define", do_define, .while_halting = false },
	{ "trust", do_trust, .while_halting = false },
	{ "hold", do_hold, .while_halting = true },
	{ "socket", do_socket, .while_halting = true },
};

static bool handle(struct supervisor *self, struct exchange *exchange, struct cod_error *err)
{
	if (!cod_json_check_version(exchange->request, COD_CONTROL_VERSION, "the request", err))
		return false;
	for (size_t i = 0; i < COD_COUNT(requests); i++) {
		if (!cod_equal(requests[i].name, cod_json_text(exchange->request, "do")))
			continue;
		if (exchange->from_head && !(requests[i].for_head &&
		                             cod_secret_equal(cod_json_text(exchange->request, "key"), self->head_key)))
			return cod_fail(err, COD_ERROR_PERMISSION, "that is not allowed from a machine");
		if (self->halting && !requests[i].while_halting)
			return cod_fail(err, COD_ERROR_FAILED, "the cluster is shutting down; try again in a moment");
		return requests[i].run(self, exchange, err);
	}
	return cod_fail(err, COD_ERROR_INVALID, "this cluster's supervisor is too old for that; run 'cod stop' and 'cod start'");
}

static void serve_client(struct supervisor *self, bool from_head)
{
	cod_autoclose int client = accept4(from_head ? self->head_listener : self->listener, NULL, NULL, SOCK_CLOEXEC);
	cod_autofree char *text = NULL;
	struct timeval timeout = { .tv_sec = REQUEST_TIMEOUT_SECONDS };
	if (client < 0 || setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(client, SOL_SOCKET, SO_SNDBUF, &(int){ ANSWER_BUFFER }, sizeof(int)) < 0 ||
	    !(from_head ? cod_net_receive_text(client, HEAD_REQUEST_MAX, COD_SECOND, &text)
	                : cod_net_receive_packet(client, &text, NULL)))
		return;

	json_auto_t *request = json_loads(text, 0, NULL), *answer = json_object();
	struct exchange exchange = { .request = request, .answer = answer, .from_head = from_head, .passed_fd = -1 };
	struct cod_error err = { 0 };
	if (!handle(self, &exchange, &err)) {
		cod_json_set_text(answer, "error", err.message);
		json_object_set_new(answer, "full", json_boolean(err.kind == COD_ERROR_QUOTA));
	}
	cod_autofree char *answer_text = cod_json_dump(answer);
	cod_net_send_packet(client, answer_text, exchange.passed_fd);
	cod_closep(&exchange.passed_fd);
}

static void take_signals(struct supervisor *self)
{
	struct signalfd_siginfo arrived;
	while (read(self->signals, &arrived, sizeof(arrived)) > 0)
		self->halting |= arrived.ssi_signo != SIGCHLD;
	struct cod_guest *guest;
	TAILQ_FOREACH (guest, &self->fleet.guests, link)
		if (self->halting)
			cod_guest_shut_down(guest);
}

static void serve(void *context)
{
	struct supervisor *self = context;
	int64_t trimmed_at = cod_now_ms();
	while (!self->halting || cod_fleet_count_running(&self->fleet, NULL) > 0) {
		struct pollfd watch[] = { { .fd = self->listener, .events = POLLIN },
			                  { .fd = self->head_listener, .events = POLLIN },
			                  { .fd = cod_outbound_news(&self->outbound), .events = POLLIN },
			                  { .fd = self->signals, .events = POLLIN } };
		poll(watch, COD_COUNT(watch), COD_SECOND);
		take_signals(self);
		cod_fleet_tend(&self->fleet);
		if (watch[2].revents)
			cod_outbound_follow_host(&self->outbound);
		if (watch[0].revents)
			serve_client(self, false);
		if (watch[1].revents)
			serve_client(self, true);
		if (cod_now_ms() - trimmed_at > COD_MINUTE) {
			cod_fleet_trim_consoles(&self->fleet);
			trimmed_at = cod_now_ms();
		}
	}
}

/* The image may lie in a folder that only the caller can enter, so it is mounted where the machines can see it. */
static bool open_image(const struct supervisor *self, struct cod_error *err)
{
	cod_autofree char *mount_point = cod_format("%s/" COD_IMAGE_MOUNT, self->folder);
	return !self->image || mount(self->image, mount_point, NULL, MS_BIND, NULL) == 0 ||
	       cod_fail_errno(err, "cannot mount %s: %m", self->image);
}

static bool open_host(void *context, struct cod_error *err)
{
	struct supervisor *self = context;
	return cod_shares_open(&self->shares, self->folder, err) && open_image(self, err) &&
	       (!self->fleet.outbound || cod_outbound_open(err));
}

static bool set_up(void *context, struct cod_error *err)
{
	struct supervisor *self = context;
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	self->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	self->templates = json_object();
	TAILQ_INIT(&self->fleet.guests);
	if (!cod_fleet_clear_remains(err) || !cod_network_make_bridge(&self->fleet.bridge, err) ||
	    (self->fleet.outbound && !cod_outbound_route(&self->outbound, err)))
		return false;

	cod_autoclose int log = open("supervisor.log", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	return (self->signals >= 0 && setsid() >= 0 && log >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
	        dup2(log, STDERR_FILENO) >= 0) ||
	       cod_fail_errno(err, "cannot detach: %m");
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	/* A pipe that the user's shell passed down would otherwise stay open for as long as the cluster runs. */
	closefrom(STDERR_FILENO + 1);
	struct supervisor self = { .folder = arguments->words[0], .image = arguments->words[1], .head_listener = -1 };
	cod_autofree char *socket_path = cod_format("%s/" COD_CONTROL_SOCKET, self.folder);
	cod_autofree char *mount_point = cod_format("%s/" COD_IMAGE_MOUNT, self.folder);
	self.fleet.shares = self.shares.list = json_object_get(arguments->flags, "share");
	self.fleet.outbound = cod_flag_given(arguments, "outbound");
	umask(077);
	return cod_folder_make(mount_point, 0755, err) && cod_shares_prepare(&self.shares, self.folder, err) &&
	       (!self.fleet.outbound || cod_outbound_prepare(&self.outbound, err)) &&
	       cod_net_unix_listen(SOCK_SEQPACKET, socket_path, &self.listener, err) &&
	       cod_userns_run(&(struct cod_userns_task){ .namespaces = CLONE_NEWPID | CLONE_NEWNET,
	                                                 .folder = self.folder,
	                                                 .open = open_host,
	                                                 .run = set_up,
	                                                 .serve = serve,
	                                                 .context = &self,
	                                                 .as_caller = !self.image },
	                      err) &&
	       (!self.fleet.outbound || cod_outbound_connect(&self.outbound, self.folder, err));
}

const struct cod_verb cod_supervisor_run_verb = {
	.name = "run",
	.usage = "FOLDER [IMAGE]",
	.summary = "Start a supervisor in the background, for containers over IMAGE or else for emulators",
	.examples = "  cod-supervisor run ~/.local/state/cod/clusters/lab/machines\n",
	.flags = COD_FLAGS(
		{ .name = "share", .value = "DIR:PATH", .help = "a folder for every container", .repeats = true },
		{ .name = "outbound", .help = "give the containers a way out" }),
	.min_words = 1,
	.max_words = 2,
	.run = run,
};
