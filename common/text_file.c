#include "common/text_file.h"

#include <jansson.h>

#define OPTIONAL_FILE_MAX COD_MIB

const char *cod_text_skip_bom(const char *text)
{
	return cod_after(text, "\xef\xbb\xbf") ?: text;
}

char *cod_unix_lines(char *text)
{
	char *end = text;
	for (const char *at = text; *at; at++)
		if (at[0] != '\r' || at[1] != '\n')
			*end++ = *at;
	*end = '\0';
	return text;
}

bool cod_bytes_are_utf16(const struct cod_bytes *bytes)
{
	if (bytes->size < 2)
		return false;

	/* With no byte order mark, one of the first two bytes is a NUL, as in no program or script. */
	return cod_after(bytes->data, "\xff\xfe") || cod_after(bytes->data, "\xfe\xff") || strlen(bytes->data) < 2;
}

bool cod_text_is_utf8(const char *text)
{
	/* Jansson is the judge, since most texts end up in JSON. */
	json_auto_t *string = json_string(text);
	return string != NULL;
}

static char *clean_copy(const struct cod_bytes *file)
{
	char *text = cod_new(file->size + 1, 1);
	char *end = text;

	/* Files that were joined have a byte order mark at the start of a later line too. */
	for (const char *at = cod_text_skip_bom(file->data); *at;) {
		bool ends_line = *at == '\n' || *at == '\r';
		*end++ = *at++;
		if (ends_line)
			at = cod_text_skip_bom(at);
	}
	return cod_unix_lines(text);
}

bool cod_text_file_read(const char *path, size_t limit, char **ret_text, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes file = { 0 };
	if (!cod_file_read(path, limit, &file, err))
		return false;
	if (strlen(file.data) != file.size)
		return cod_fail_usage(err, "%s is in UTF-16, or is not text; save it as UTF-8", path);

	*ret_text = clean_copy(&file);
	return true;
}

bool cod_text_file_read_optional(const char *path, char **ret_text, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes file = { 0 };
	*ret_text = NULL;
	if (!cod_file_read(path, OPTIONAL_FILE_MAX, &file, err))
		return err->kind != COD_ERROR_TOO_LARGE;

	*ret_text = clean_copy(&file);
	return true;
}

char *cod_path_expand_home(const char *path)
{
	if (!cod_after(path, "~/"))
		return cod_copy(path);
	return cod_format("%s%s", cod_home_folder(), path + 1);
}
