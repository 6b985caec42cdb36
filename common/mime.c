#include "common/mime.h"

#include "common/crypto.h"
#include "common/text_file.h"

#define BASE64_LINE 76
#define BOUNDARY_DIGITS 24

static bool is_plain(const char *text)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		if (*at > '~' || (*at < ' ' && *at != '\n' && *at != '\t'))
			return false;
	return true;
}

static char *format_part(const struct cod_mime_part *part)
{
	char *text =
		cod_format("Content-Type: %s; charset=\"utf-8\"\nContent-Disposition: attachment; filename=\"%s\"\n",
	                   part->type, part->file_name);
	if (part->header)
		cod_append(&text, "%s\n", part->header);
	if (is_plain(part->text)) {
		cod_append(&text, "\n%s", part->text);
		return text;
	}
	cod_append(&text, "Content-Transfer-Encoding: base64\n\n");
	struct cod_bytes whole = { text, strlen(text) };
	cod_autofree char *encoded = cod_base64(part->text, strlen(part->text));
	for (const char *line = encoded; *line; line += strnlen(line, BASE64_LINE)) {
		cod_bytes_append(&whole, line, strnlen(line, BASE64_LINE));
		cod_bytes_append(&whole, "\n", 1);
	}
	return whole.data;
}

char *cod_mime_join(const struct cod_mime_part *parts, size_t count)
{
	cod_cleanup(cod_strings_free) struct cod_strings formatted = { 0 };
	for (size_t i = 0; i < count; i++) {
		cod_autofree char *part = format_part(&parts[i]);
		cod_strings_add(&formatted, part);
	}
	/* The boundary is a hash of the parts, since no text holds its own hash. */
	char boundary[COD_SHA256_HEX];
	cod_autofree char *all = cod_strings_join(cod_strings_argv(&formatted), "");
	cod_sha256(all, strlen(all), boundary);
	boundary[BOUNDARY_DIGITS] = '\0';

	char *message = cod_format("Content-Type: multipart/mixed; boundary=\"%s\"\nMIME-Version: 1.0\n", boundary);
	for (size_t i = 0; i < formatted.count; i++)
		cod_append(&message, "\n--%s\n%s", boundary, formatted.items[i]);
	cod_append(&message, "\n--%s--\n", boundary);
	return message;
}

/* Ends the headers of @entity in place, and returns what follows them. */
static char *cut_body(char *entity)
{
	if (*entity == '\n') {
		*entity = '\0';
		return entity + 1;
	}
	char *gap = strstr(entity, "\n\n");
	if (!gap)
		return entity + strlen(entity);
	*gap = '\0';
	return gap + 2;
}

/* The value with its continuation lines, or "". @name has its colon. */
static char *header_value(const char *headers, const char *name)
{
	const char *line = headers;
	while (*line && strncasecmp(line, name, strlen(name)) != 0) {
		line = strchrnul(line, '\n');
		line += *line != '\0';
	}
	if (!*line)
		return cod_copy("");
	const char *value = line + strlen(name);
	const char *end = strchrnul(value, '\n');
	while (*end && (end[1] == ' ' || end[1] == '\t'))
		end = strchrnul(end + 1, '\n');
	return cod_trim(cod_must(strndup(value, (size_t)(end - value))));
}

/* What starts the line between parts, with the line end before it. NULL unless the message is multipart. */
static char *find_delimiter(const char *headers)
{
	cod_autofree char *type = header_value(headers, "Content-Type:");
	const char *boundary = strcasestr(type, "boundary=");
	if (strcasestr(type, "multipart/") != type || !boundary)
		return NULL;
	boundary += strlen("boundary=");
	bool quoted = *boundary == '"';
	return cod_format("\n--%.*s", (int)strcspn(boundary + quoted, quoted ? "\"" : "; \t\n"), boundary + quoted);
}

static void add_part(char *entity, struct cod_strings *parts)
{
	const char *body = cut_body(entity);
	cod_autofree char *encoding = header_value(entity, "Content-Transfer-Encoding:");
	cod_cleanup(cod_bytes_free) struct cod_bytes decoded = { 0 };
	if (strcasecmp(encoding, "base64") == 0 && cod_unbase64(body, &decoded, &(struct cod_error){ 0 }))
		body = cod_unix_lines(decoded.data);
	cod_strings_add(parts, body);
}

void cod_mime_split(const char *message, struct cod_strings *ret)
{
	cod_autofree char *whole = cod_unix_lines(cod_copy(message));
	cod_autofree char *headers = cod_copy(whole);
	const char *body = whole + (cut_body(headers) - headers);
	cod_autofree char *delimiter = find_delimiter(headers);
	/* The first delimiter shares its line end with the gap after the headers. */
	const char *at = delimiter ? strstr(body - 1, delimiter) : NULL;
	if (!at)
		cod_strings_add(ret, whole);

	while (at && !cod_after(at + strlen(delimiter), "--")) {
		at = strchr(at + 1, '\n');
		if (!at)
			break;

		const char *start = at + 1;
		at = strstr(start, delimiter);
		cod_autofree char *entity = cod_must(strndup(start, at ? (size_t)(at - start) : strlen(start)));
		add_part(entity, ret);
	}
}
