#include "head/mail/letter.h"

#include "cluster/mail.h"
#include "common/clock.h"
#include "common/crypto.h"
#include "common/text_file.h"

#include <time.h>

#define ID_BYTES 12
#define SUBJECT_MAX 400
#define PLAIN_LINE_MAX 900 /* SMTP allows 998 */
#define WORD_BYTES 39      /* in base64 and after "Subject: ", these stay within the 76 columns of RFC 2047 */
#define BASE64_LINE_BYTES 57

static bool complete(void *object, struct cod_error *err)
{
	const struct cod_letter *letter = object;
	if (!cod_matches(letter->id, "[0-9a-f]+") || letter->time_s < 0 || letter->time_s > UINT32_MAX)
		return cod_fail(err, COD_ERROR_MALFORMED, "the mail's id or time is not valid");
	return true;
}

static const struct cod_field fields[] = {
	COD_FIELD(struct cod_letter, to, "to", .required = true),
	COD_FIELD(struct cod_letter, subject, "subject", .required = true),
	COD_FIELD(struct cod_letter, body, "body", .required = true),
	COD_FIELD(struct cod_letter, time_s, "time_s"),
	COD_FIELD(struct cod_letter, id, "id", .required = true),
	{ 0 },
};

const struct cod_schema cod_letter_schema = { .size = sizeof(struct cod_letter),
	                                      .fields = fields,
	                                      .complete = complete };

struct cod_letter cod_letter_make(const char *to, const char *subject, const char *body)
{
	char id[2 * ID_BYTES + 1];
	cod_random_hex(ID_BYTES, id);
	return (struct cod_letter){
		.to = cod_copy(to),
		.subject = cod_copy(subject),
		.body = cod_copy(body),
		.time_s = cod_wall_clock_ms() / COD_SECOND,
		.id = cod_copy(id),
	};
}

static bool continues_character(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

/* How much of the UTF-8 @text fits into @max bytes, in whole characters. */
static size_t fitting_size(const char *text, size_t max)
{
	size_t size = strnlen(text, max);
	while (size > 0 && continues_character(text[size]))
		size--;
	return size;
}

static bool is_control(const char *character)
{
	const unsigned char *bytes = (const unsigned char *)character;
	return bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

char *cod_letter_line(const char *text, size_t max)
{
	struct cod_bytes line = { 0 };
	cod_bytes_append(&line, "", 0);
	while (*text) {
		char character[5] = { *text++ };
		for (size_t size = 1; size < 4 && (character[0] & 0x80) && continues_character(*text); size++)
			character[size] = *text++;

		const char *shown = character;
		if (!cod_text_is_utf8(character))
			shown = "?";
		else if (is_control(character))
			shown = " ";

		if (line.size + strlen(shown) > max)
			break;
		cod_bytes_append(&line, shown, strlen(shown));
	}
	return line.data;
}

bool cod_letter_is_address(const char *text)
{
	return text && strlen(text) <= COD_EMAIL_MAX && cod_matches(text, COD_EMAIL_PATTERN);
}

/* Whether @text can go as it is: printable ASCII, in lines that are not too long. */
static bool is_plain(const char *text)
{
	size_t column = 0;
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		column = *at == '\n' ? 0 : column + 1;
		bool is_printable = *at >= ' ' && *at <= '~';
		if (column > PLAIN_LINE_MAX || (column > 0 && !is_printable))
			return false;
	}
	return true;
}

/* A subject that merely looks encoded is encoded too, or the reader's program would show something else. */
static void write_subject(FILE *out, const char *text)
{
	cod_autofree char *subject = cod_letter_line(text, SUBJECT_MAX);
	if (is_plain(subject) && !strstr(subject, "=?")) {
		fprintf(out, "Subject: %s\r\n", subject);
		return;
	}

	fputs("Subject:", out);
	for (const char *rest = subject; *rest;) {
		size_t size = fitting_size(rest, WORD_BYTES);
		cod_autofree char *word = cod_base64(rest, size);
		fprintf(out, " =?UTF-8?B?%s?=\r\n", word);
		rest += size;
	}
}

static void write_body(FILE *out, const char *text)
{
	while (*text) {
		int size = (int)strcspn(text, "\n");
		fprintf(out, "%.*s\r\n", size, text);
		text += size + (text[size] == '\n');
	}
}

static void write_encoded_body(FILE *out, const char *text)
{
	cod_autofree char *body = NULL;
	size_t size;
	FILE *lines = cod_must(open_memstream(&body, &size));
	write_body(lines, text);
	fclose(lines);

	for (size_t at = 0; at < size; at += BASE64_LINE_BYTES) {
		cod_autofree char *line =
			cod_base64(body + at, (size_t)cod_min(BASE64_LINE_BYTES, (int64_t)(size - at)));
		fprintf(out, "%s\r\n", line);
	}
}

char *cod_letter_message(const struct cod_letter *letter, const char *cluster, const char *from)
{
	char date[64];
	time_t moment = letter->time_s;
	strftime(date, sizeof(date), "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&moment, &(struct tm){ 0 }));

	char *message = NULL;
	size_t size;
	FILE *out = cod_must(open_memstream(&message, &size));
	fprintf(out, "Date: %s\r\nFrom: \"Cluster %s\" <%s>\r\nTo: %s\r\n", date, cluster, from, letter->to);
	fprintf(out, "Message-ID: <%s%s>\r\n", letter->id, strchr(from, '@'));
	write_subject(out, letter->subject);
	fputs("Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\n",
	      out);

	if (is_plain(letter->body)) {
		fputs("\r\n", out);
		write_body(out, letter->body);
	} else {
		fputs("Content-Transfer-Encoding: base64\r\n\r\n", out);
		write_encoded_body(out, letter->body);
	}
	fclose(out);
	return cod_must(message);
}
