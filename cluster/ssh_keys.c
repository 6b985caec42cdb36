#include "cluster/ssh_keys.h"

#include "cluster/protocol.h"
#include "common/crypto.h"
#include "common/process.h"

#define KEYS_FILE_MAX (64 * COD_KIB)
#define BOM "\xef\xbb\xbf"
#define BLANKS " \t"
#define EXPORT_BEGIN "---- BEGIN SSH2 PUBLIC KEY ----" /* RFC 4716, which PuTTYgen's "Save public key" writes */
#define EXPORT_END "---- END SSH2 PUBLIC KEY ----"
#define TYPE_AT 4 /* in a key's bytes, after the type's length */

/* From sshd(8). ssh-keygen skips a key's options, but sshd ignores a key that has one which it does not know. */
#define OPTIONS_ALONE                                                                                                  \
	"(no-)?(agent-forwarding|port-forwarding|x11-forwarding|pty|user-rc|touch-required|verify-required)|"          \
	"cert-authority|restrict"
#define OPTIONS_WITH_VALUES "command|environment|expiry-time|from|permitlisten|permitopen|principals|tunnel"
#define ONE_OPTION "(" OPTIONS_ALONE "|(" OPTIONS_WITH_VALUES ")=\"([^\"[:cntrl:]]|\\\\\")*\")"

void cod_key_batch_free(struct cod_key_batch *batch)
{
	cod_strings_free(&batch->keys);
	cod_strings_free(&batch->origins);
}

static bool starts_with_type(const char *text)
{
	return cod_after(text, "ssh-") || cod_after(text, "ecdsa-") || cod_after(text, "sk-");
}

/* The options end at the first blank outside quotes. */
static size_t options_length(const char *line)
{
	if (starts_with_type(line))
		return 0;
	const char *at = line;
	for (bool quoted = false; *at && (quoted || !strchr(BLANKS, *at)); at++) {
		if (at[0] == '\\' && at[1] == '"')
			at++;
		else if (*at == '"')
			quoted = !quoted;
	}
	return (size_t)(at - line);
}

const char *cod_ssh_key_without_options(const char *line)
{
	const char *rest = line + options_length(line);
	return rest + strspn(rest, BLANKS);
}

static bool check_options(const char *options, struct cod_error *err)
{
	json_auto_t *as_json = json_string(options);
	cod_autofree char *lower = cod_lower(cod_copy(options));
	if (!*options || (as_json && cod_matches(lower, ONE_OPTION "(," ONE_OPTION ")*")))
		return true;
	cod_autofree char *shown = cod_printable(cod_copy(options));
	return cod_fail_usage(err,
	                      "sshd would not take '%.80s' before the key; its options are written as in "
	                      "from=\"10.0.0.0/8\",no-pty",
	                      shown);
}

/* ssh-keygen may take these, but nobody could log in with them. */
static bool check_type(const char *type, struct cod_error *err)
{
	if (strstr(type, "-cert-"))
		return cod_fail_usage(err, "this is a certificate; give the key that it was made for, or its signer's "
		                           "key with the option cert-authority");
	if (cod_equal(type, "ssh-dss"))
		return cod_fail_usage(err, "sshd no longer takes DSA keys; make another with: ssh-keygen -t ed25519");
	return true;
}

/* Turns a line of a .pub or authorized_keys file into the line that is kept. */
static bool parse_line(const char *line, char **ret_key, struct cod_error *err)
{
	cod_autofree char *options = cod_format("%.*s", (int)options_length(line), line);
	cod_autofree char *words = cod_copy(cod_ssh_key_without_options(line));
	char *saved;
	const char *type = strtok_r(words, BLANKS, &saved) ?: "";
	const char *blob = strtok_r(NULL, BLANKS, &saved) ?: "";
	cod_autofree char *key = cod_format("%s %s", type, blob);
	if (!cod_ssh_key_is_valid(key))
		return cod_fail_usage(err, "this is not an SSH public key, such as ssh-ed25519 AAAA... on one line");
	if (!check_options(options, err) || !check_type(type, err))
		return false;
	*ret_key = cod_format("%s%s%s", options, *options ? " " : "", key);
	return true;
}

/* A file's lines, taken one at a time. */
struct lines {
	char *rest;
	int number;
};

/* Trimmed; NULL after the last. Files that were joined with cat can have a byte order mark on any line. */
static char *next_line(struct lines *lines)
{
	char *line = strsep(&lines->rest, "\r\n");
	if (!line)
		return NULL;
	lines->number++;
	return cod_trim(line + (cod_after(line, BOM) ? strlen(BOM) : 0));
}

/* An export does not name its type, which is the first thing in the key's bytes. */
static bool parse_export_body(const char *body, char **ret_key, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes bytes = { 0 };
	if (!cod_unbase64(body, &bytes, err) || bytes.size < TYPE_AT)
		return cod_fail_usage(err, "the key is cut off or damaged; export it again");
	int type_length = (unsigned char)bytes.data[TYPE_AT - 1];
	cod_autofree char *line = cod_format("%.*s %s", type_length, bytes.data + TYPE_AT, body);
	return parse_line(line, ret_key, err);
}

/* Reads what follows EXPORT_BEGIN: headers, which a backslash continues, and then the key in base64. */
static bool parse_export(struct lines *lines, char **ret_key, struct cod_error *err)
{
	cod_autofree char *body = cod_copy("");
	bool in_header = false;
	for (const char *line; (line = next_line(lines));) {
		if (cod_equal(line, EXPORT_END))
			return parse_export_body(body, ret_key, err);
		if (in_header || strchr(line, ':'))
			in_header = *line && line[strlen(line) - 1] == '\\';
		else
			cod_append(&body, "%s", line);
	}
	return cod_fail_usage(err, "the key has no line " EXPORT_END "; give the whole export, as a file");
}

/* @name stands for the text in a message, which must never quote a private key. */
static bool check_format(const char *text, const char *name, struct cod_error *err)
{
	if (strstr(text, "PuTTY-User-Key-File"))
		return cod_fail_usage(
			err, "%s is a private key of PuTTY's; give the file that PuTTYgen's 'Save public key' writes",
			name);
	if (strstr(text, "PRIVATE KEY"))
		return cod_fail_usage(err, "%s is a private key; name the public one, which ends in .pub", name);
	if (strstr(text, "PUBLIC KEY-----"))
		return cod_fail_usage(err, "%s is in the PEM format; convert it with: ssh-keygen -i -m PKCS8 -f FILE",
		                      name);
	return true;
}

/* @path is NULL for a key that was given as text. */
static bool parse_keys(struct cod_key_batch *batch, char *text, const char *path, const char *where, json_t *keys,
                       struct cod_error *err)
{
	if (!check_format(text, path ?: "this", err))
		return false;
	struct lines lines = { .rest = cod_unix_lines(text) };
	for (const char *line; (line = next_line(&lines));) {
		if (!*line || *line == '#')
			continue;
		cod_autofree char *place = path ? cod_format("%s:%d: ", path, lines.number) : cod_copy("");
		cod_autofree char *key = NULL;
		bool parsed =
			cod_equal(line, EXPORT_BEGIN) ? parse_export(&lines, &key, err) : parse_line(line, &key, err);
		if (!parsed)
			return cod_fail_usage(err, "%s%s", place, err->message);
		json_array_append_new(keys, json_string(key));
		cod_strings_add(&batch->keys, cod_ssh_key_without_options(key));
		cod_strings_addf(&batch->origins, "%s%s%s", where ?: "", where ? ": " : "", place);
	}
	return json_array_size(keys) > 0 || cod_fail_usage(err, "%s holds no key", path ?: "this");
}

/* Every key's base64 starts with AAAA, for the zeros of a short length. */
bool cod_ssh_keys_are_literal(const char *source)
{
	if (cod_after(source, "----") || cod_after(source, "PuTTY-User-Key-File"))
		return true;
	const char *blob = strstr(source, " AAAA") ?: strstr(source, "\tAAAA");
	return blob && (starts_with_type(cod_ssh_key_without_options(source)) || !cod_file_exists(source));
}

static bool read_file(const char *path, char **ret_text, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes file = { 0 };
	if (!cod_file_read(path, KEYS_FILE_MAX, &file, err))
		return cod_fail_usage(err, "%s", err->message);
	if (strlen(file.data) != file.size)
		return cod_fail_usage(err, "%s is in UTF-16, or is not text; save it as UTF-8", path);
	*ret_text = cod_take(file.data);
	return true;
}

bool cod_key_batch_read(struct cod_key_batch *batch, const char *source, const char *where, json_t **ret_keys,
                        struct cod_error *err)
{
	const char *path = cod_ssh_keys_are_literal(source) ? NULL : source;
	cod_autofree char *text = path ? NULL : cod_copy(source);
	json_auto_t *keys = json_array();
	if (path && !read_file(path, &text, err))
		return false;
	if (!parse_keys(batch, text, path, where, keys, err))
		return false;
	*ret_keys = cod_take(keys);
	return true;
}

/* ssh-keygen lists the keys that it takes, with their comments, and says nothing of the others. */
static bool list_good_keys(const struct cod_key_batch *batch, char **ret_listing, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings lines = { 0 };
	for (size_t i = 0; i < batch->keys.count; i++)
		cod_strings_addf(&lines, "%s key-%zu\n", batch->keys.items[i], i);
	cod_autofree char *text = cod_strings_join(cod_strings_argv(&lines), "");
	cod_autoclose int input = -1;
	if (!cod_process_need("ssh-keygen", "openssh-client", err) || !cod_process_input(text, &input, err))
		return false;
	struct cod_command command = { .argv = COD_ARGV("ssh-keygen", "-l", "-f", "-"), .input = input };
	if (cod_process_run(&command, ret_listing, err))
		return true;
	/* It fails if it takes none. */
	if (!strstr(err->message, "is not a public key file"))
		return false;
	*ret_listing = cod_copy("");
	return true;
}

bool cod_key_batch_judge(const struct cod_key_batch *batch, struct cod_error *err)
{
	if (batch->keys.count == 0)
		return true;
	cod_autofree char *listing = NULL;
	if (!list_good_keys(batch, &listing, err))
		return false;
	char *rest = listing;
	for (size_t i = 0; i < batch->keys.count; i++) {
		cod_autofree char *comment = cod_format(" key-%zu ", i);
		if (!strstr(strsep(&rest, "\n") ?: "", comment))
			return cod_fail_usage(err,
			                      "%sssh-keygen rejects this key, which is cut off, damaged or too weak; "
			                      "get it again from the .pub file, on one line",
			                      batch->origins.items[i]);
	}
	return true;
}

bool cod_ssh_keys_read(const char *source, json_t **ret_keys, struct cod_error *err)
{
	cod_cleanup(cod_key_batch_free) struct cod_key_batch batch = { 0 };
	json_auto_t *keys = NULL;
	if (!cod_key_batch_read(&batch, source, NULL, &keys, err) || !cod_key_batch_judge(&batch, err))
		return false;
	*ret_keys = cod_take(keys);
	return true;
}

bool cod_ssh_keys_check(const json_t *keys, struct cod_error *err)
{
	cod_json_each (key, keys) {
		const char *line = json_string_value(key) ?: "";
		if (strpbrk(line, "\r\n") || !cod_ssh_key_is_valid(cod_ssh_key_without_options(line)))
			return cod_fail(err, COD_ERROR_INVALID, "one of the keys is not an SSH public key");
	}
	return true;
}
