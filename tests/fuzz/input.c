/* Cuts an input into its pieces, and runs the target on them. */
#include "tests/fuzz/fuzz.h"

#define PIECES_MAX 256

static struct fuzz_input current;

void fuzz_broken(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
	abort();
}

void fuzz_trace(const char *what, const char *text)
{
	if (secure_getenv("FUZZ_TRACE"))
		fprintf(stderr, "%s: %.300s\n", what, text);
}

bool fuzz_explained(bool succeeded, const struct cod_error *err)
{
	if (!succeeded)
		fuzz_trace("failed", err->message);
	fuzz_check(succeeded || *err->message);
	return succeeded;
}

bool fuzz_is_one_line(const char *text)
{
	return !strpbrk(text, "\r\n");
}

static char *take_line(const char **at, const char *end)
{
	const char *start = *at, *stop = memchr(start, '\n', (size_t)(end - start)) ?: end;
	*at = stop + (stop < end);
	return cod_must(strndup(start, (size_t)(stop - start)));
}

static void read_piece(const char *at, const char *end, struct fuzz_piece *ret)
{
	cod_autofree char *label = take_line(&at, end);
	bool has_status = strspn(label, "0123456789") == 3 && label[3] == ' ';
	*ret = (struct fuzz_piece){ .label = cod_copy(has_status ? label + 4 : label),
		                    .status = has_status ? strtol(label, NULL, 10) : 200 };
	while (end - at > 2 && memcmp(at, "> ", 2) == 0) {
		cod_autofree char *header = take_line(&at, end);
		char *value = header, *name = strsep(&value, ":");
		cod_pairs_set(&ret->headers, cod_after(name, "> "), value ? cod_trim(value) : "");
	}
	cod_bytes_append(&ret->body, at, (size_t)(end - at));
}

static struct fuzz_piece *find(const char *request)
{
	struct fuzz_piece *last = NULL;
	for (struct fuzz_piece *piece = current.pieces; piece < current.pieces + current.count; piece++)
		if (strstr(request, piece->label) && (last = piece)->reads == 0)
			break;
	return last;
}

const struct fuzz_piece *fuzz_answer(const char *request)
{
	struct fuzz_piece *piece = find(request);
	if (piece)
		piece->reads++;
	return piece;
}

bool fuzz_can_answer(const char *request)
{
	return find(request);
}

char *fuzz_text(const char *label)
{
	for (size_t i = 0; i < current.count; i++)
		if (cod_equal(current.pieces[i].label, label))
			return current.pieces[i].body.data;
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_piece pieces[PIECES_MAX];
	const char *end = (const char *)data + size, *mark = memmem(data, size, FUZZ_MARK, strlen(FUZZ_MARK));
	current = (struct fuzz_input){ pieces, 0 };
	while (mark && current.count < PIECES_MAX) {
		const char *start = mark + strlen(FUZZ_MARK);
		const char *next = memmem(start, (size_t)(end - start), "\n" FUZZ_MARK, strlen("\n" FUZZ_MARK));
		read_piece(start, next ?: end, &pieces[current.count++]);
		mark = next ? next + 1 : NULL;
	}

	fuzz_outside_reset();
	fuzz_target(&current);

	for (size_t i = 0; i < current.count; i++) {
		free(pieces[i].label);
		cod_pairs_free(&pieces[i].headers);
		cod_bytes_free(&pieces[i].body);
	}
	current = (struct fuzz_input){ 0 };
	return 0;
}
