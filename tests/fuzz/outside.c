/* Files, programs, the network and the clock, all played from the input. Nothing real is reached or changed. */
#include "common/clock.h"
#include "common/http.h"
#include "common/log.h"
#include "common/net.h"
#include "common/process.h"
#include "common/progress.h"
#include "tests/fuzz/fuzz.h"

#include <arpa/inet.h>
#include <regex.h>

#define IDLE_CALLS_MAX 70
#define PATTERNS_MAX 512
#define START_MS (1800000000 * COD_SECOND)

static int64_t elapsed_ms;
static int idle_calls; /* those that read no new piece */

void fuzz_outside_reset(void)
{
	elapsed_ms = 0;
	idle_calls = 0;
}

void fuzz_pass_time(int64_t ms)
{
	elapsed_ms += cod_max(ms, 0);
}

STAND_IN(cod_now_ms);
int64_t stand_in_cod_now_ms(void)
{
	return COD_HOUR + elapsed_ms++;
}

STAND_IN(cod_wall_clock_ms);
int64_t stand_in_cod_wall_clock_ms(void)
{
	return START_MS + elapsed_ms;
}

/* Time runs fast, so that an input is not spent on retries. */
STAND_IN(cod_sleep);
bool stand_in_cod_sleep(int64_t ms)
{
	fuzz_check(ms < 24 * COD_HOUR);
	fuzz_pass_time(8 * ms);
	return true;
}

STAND_IN(cod_backoff_sleep);
bool stand_in_cod_backoff_sleep(struct cod_backoff *backoff)
{
	return stand_in_cod_sleep(backoff->max_ms);
}

/* As a user would, in the end. */
STAND_IN(cod_check_interrupt);
bool stand_in_cod_check_interrupt(struct cod_error *err)
{
	return idle_calls < IDLE_CALLS_MAX || cod_fail(err, COD_ERROR_INTERRUPTED, "interrupted");
}

static bool answer(const char *request, const struct fuzz_piece **ret, struct cod_error *err)
{
	*ret = fuzz_answer(request);
	idle_calls += !*ret || (*ret)->reads > 1;
	fuzz_trace(*ret ? "answered" : "unanswered", request);
	return stand_in_cod_check_interrupt(err);
}

static bool deliver(const struct fuzz_piece *piece, size_t limit, struct cod_bytes *ret, struct cod_error *err)
{
	if (piece->body.size > limit)
		return cod_fail(err, COD_ERROR_TOO_LARGE, "larger than the limit");
	*ret = (struct cod_bytes){ 0 };
	cod_bytes_append(ret, piece->body.data, piece->body.size);
	return true;
}

STAND_IN(cod_file_read);
bool stand_in_cod_file_read(const char *path, size_t limit, struct cod_bytes *ret, struct cod_error *err)
{
	const struct fuzz_piece *piece;
	if (!answer(path, &piece, err))
		return false;
	if (!piece)
		return cod_fail_system(err, ENOENT, "cannot read %s", path);

	return deliver(piece, limit, ret, err);
}

STAND_IN(cod_file_text);
char *stand_in_cod_file_text(const char *path)
{
	const struct fuzz_piece *piece = fuzz_answer(path);
	return piece ? cod_trim(cod_copy(piece->body.data)) : NULL;
}

STAND_IN(cod_file_exists);
bool stand_in_cod_file_exists(const char *path)
{
	return fuzz_can_answer(path);
}

STAND_IN(cod_file_store);
bool stand_in_cod_file_store(const char *path, const void *data, size_t size, mode_t mode, struct cod_error *err)
{
	(void)data, (void)size, (void)mode, (void)err;
	fuzz_check(!strstr(path, "/../"));
	return true;
}

STAND_IN(cod_file_put);
bool stand_in_cod_file_put(const char *path, const char *text, mode_t mode, struct cod_error *err)
{
	return stand_in_cod_file_store(path, text, strlen(text), mode, err);
}

STAND_IN(cod_folder_make);
bool stand_in_cod_folder_make(const char *path, mode_t mode, struct cod_error *err)
{
	return stand_in_cod_file_put(path, "", mode, err);
}

STAND_IN(cod_http_send);
bool stand_in_cod_http_send(struct cod_http *http, const struct cod_http_request *request, struct cod_http_reply *ret,
                            struct cod_error *err)
{
	(void)http;
	const struct fuzz_piece *piece;
	struct cod_bytes body;
	cod_autofree char *headers = cod_strings_join(request->headers ?: COD_ARGV(""), " ");
	cod_autofree char *whole =
		cod_format("%s %s %.*s %s", request->method ?: "GET", request->url,
	                   (int)cod_min((int64_t)request->body_size, 200), (const char *)request->body ?: "", headers);
	if (!answer(whole, &piece, err))
		return false;
	piece = piece ?: &(struct fuzz_piece){ .status = 404, .body = { "", 0 } };
	if (piece->status < 100)
		return cod_fail(err, COD_ERROR_TRANSIENT, "the connection was lost");
	if (!deliver(piece, request->reply_max ?: COD_MIB, &body, err))
		return false;
	*ret = (struct cod_http_reply){ .status = piece->status, .body = body };
	cod_pairs_update(&ret->headers, &piece->headers);
	return true;
}

/* A status other than 200 makes the program fail with the piece as its last words. One with no piece says nothing. */
STAND_IN(cod_process_run);
bool stand_in_cod_process_run(const struct cod_command *command, char **ret_output, struct cod_error *err)
{
	if (command->exit_status)
		*command->exit_status = -1;
	if (command->error_output)
		*command->error_output = cod_copy("");

	const struct fuzz_piece *piece;
	cod_autofree char *words = cod_strings_join(command->argv, " ");
	if (!answer(words, &piece, err))
		return false;
	if (piece && piece->status != 200) {
		if (command->exit_status)
			*command->exit_status = 1;
		if (command->error_output)
			cod_set_text(command->error_output, piece->body.data);
		return cod_fail(err, COD_ERROR_FAILED, "%s failed: %s", command->argv[0], piece->body.data);
	}

	if (command->exit_status)
		*command->exit_status = 0;
	if (ret_output)
		*ret_output = cod_copy(piece ? piece->body.data : "");
	return true;
}

STAND_IN(cod_process_find);
char *stand_in_cod_process_find(const char *program)
{
	return cod_copy(program);
}

STAND_IN(cod_process_need);
bool stand_in_cod_process_need(const char *program, const char *package, struct cod_error *err)
{
	(void)program, (void)package, (void)err;
	return true;
}

STAND_IN(cod_net_resolve);
bool stand_in_cod_net_resolve(const char *host, char ret[INET_ADDRSTRLEN], struct cod_error *err)
{
	struct in_addr address;
	return (inet_pton(AF_INET, host, &address) == 1 && inet_ntop(AF_INET, &address, ret, INET_ADDRSTRLEN)) ||
	       cod_fail(err, COD_ERROR_UNREACHABLE, "cannot resolve %s", host);
}

/* The text is still made, so that its arguments are read. */
#define SILENCE(function)                                                                                              \
	STAND_IN(function);                                                                                            \
	void stand_in_##function(const char *format, ...)                                                              \
	{                                                                                                              \
		va_list arguments;                                                                                     \
		va_start(arguments, format);                                                                           \
		free(cod_printable(cod_vformat(format, arguments)));                                                   \
		va_end(arguments);                                                                                     \
	}
SILENCE(cod_log)
SILENCE(cod_note)
SILENCE(cod_progress)

STAND_IN(getenv);
char *stand_in_getenv(const char *name)
{
	cod_autofree char *label = cod_format("$%s", name);
	return fuzz_text(label);
}

/* Compiling a pattern at each use would take nearly all of the time. */
STAND_IN(regcomp);
REAL(regcomp);
int stand_in_regcomp(regex_t *restrict ret, const char *restrict pattern, int flags)
{
	static struct {
		char *pattern;
		regex_t compiled;
	} known[PATTERNS_MAX];
	size_t i = 0;
	while (known[i].pattern && strcmp(known[i].pattern, pattern) != 0)
		fuzz_check(++i < PATTERNS_MAX);
	if (!known[i].pattern) {
		fuzz_check(real_regcomp(&known[i].compiled, pattern, flags) == 0);
		known[i].pattern = cod_copy(pattern);
	}
	*ret = known[i].compiled;
	return 0;
}

STAND_IN(regfree);
void stand_in_regfree(regex_t *compiled)
{
	(void)compiled;
}

/* Should cod find another way out, these end the run. */
#define FORBID(function)                                                                                               \
	void forbidden_##function(void) __asm__("__wrap_" #function);                                                  \
	void forbidden_##function(void)                                                                                \
	{                                                                                                              \
		fuzz_broken("nothing calls " #function, __FILE__, __LINE__);                                           \
	}
FORBID(connect)
FORBID(curl_easy_perform)
FORBID(execve)
FORBID(fork)
FORBID(getaddrinfo)
FORBID(sendto)
