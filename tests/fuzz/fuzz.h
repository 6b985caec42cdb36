/*
 * An input is a row of pieces, each under a line "==== LABEL". Whatever cod then reads from outside, be it a file, a
 * reply or a program's output, is the first unread piece whose label is part of the path, request or command; or else
 * the last such piece again. A label may start with an HTTP status, and lines "> name: value" under it are headers.
 */
#pragma once

#include "common/base.h"
#include "common/error.h"
#include "common/file.h"
#include "common/json.h"
#include "common/pairs.h"

#define FUZZ_MARK "==== "

/* Declares stand_in_@function, which the linker puts in place of @function. */
#define STAND_IN(function) __typeof__(function) stand_in_##function __asm__("__wrap_" #function)
#define REAL(function) __typeof__(function) real_##function __asm__("__real_" #function)

#define fuzz_check(condition) ((condition) ? (void)0 : fuzz_broken(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_broken(const char *condition, const char *file, int line);

struct fuzz_piece {
	char *label;
	long status;
	struct cod_pairs headers;
	struct cod_bytes body;
	int reads;
};

struct fuzz_input {
	struct fuzz_piece *pieces;
	size_t count;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Each target has its own. */
void fuzz_target(const struct fuzz_input *input);

/* NULL if no piece answers @request. */
const struct fuzz_piece *fuzz_answer(const char *request);
bool fuzz_can_answer(const char *request);
/* The text of the piece with just this label, or NULL. The label $NAME sets a variable of the environment. */
char *fuzz_text(const char *label);

/* Sets the clock back, and forgets what the last input has used up. */
void fuzz_outside_reset(void);
void fuzz_pass_time(int64_t ms);

/* With FUZZ_TRACE set, shows how far an input gets. */
void fuzz_trace(const char *what, const char *text);
/* Passes @succeeded on, having checked that a failure says why. */
bool fuzz_explained(bool succeeded, const struct cod_error *err);
bool fuzz_is_one_line(const char *text);
