#include "cluster/ssh_keys.h"

#include "cluster/identifiers.h"
#include "common/crypto.h"
#include "common/process.h"
#include "common/text_file.h"

#define KEYS_FILE_MAX (64 * COD_KIB)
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
	cod_each (item, *batch) {
		free(item->key);
		free(item->place.file);
		free(item->source.file);
	}
	free(batch->items);
	*batch = (struct cod_key_batch){ 0 };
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
	cod_autofree char *lower = cod_lower(cod_copy(options));
	if (!*options || (cod_text_is_utf8(options) && cod_matches(lower, ONE_OPTION "(," ONE_OPTION ")*")))
		return true;
	cod_autofree char *shown = cod_printable(cod_copy(options));
	return cod_fail_usage(err,
	                      "sshd would not accept '%.80s' before the key; its options are written as in "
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
		return cod_fail_usage(err, "sshd no longer accepts DSA keys; make another with: ssh-keygen -t ed25519");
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

/* Trimmed; NULL after the last. */
static char *next_line(struct lines *lines)
{
	char *line = strsep(&lines->rest, "\r\n");
	if (!line)
		return NULL;
	lines->number++;
	return cod_trim(line);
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

static void add_to_batch(struct cod_key_batch *batch, const char *key, const char *path, int line,
                         const struct cod_origin *setting)
{
	struct cod_unchecked_key *item = cod_list_add(batch);
	item->key = cod_copy(cod_ssh_key_without_options(key));
	cod_set_text(&item->place.file, path);
	item->place.line = line;
	if (setting) {
		item->source = (struct cod_origin){ .option = setting->option, .line = setting->line };
		cod_set_text(&item->source.file, setting->file);
	}
}

/* @path is NULL for a key that was given as text. */
static bool parse_keys(struct cod_key_batch *batch, char *text, const char *path, const struct cod_origin *setting,
                       struct cod_strings *keys, struct cod_error *err)
{
	if (!check_format(text, path ?: "this", err))
		return false;

	size_t count_before = keys->count;
	struct lines lines = { .rest = cod_unix_lines(text) };
	for (const char *line; (line = next_line(&lines));) {
		if (!*line || *line == '#')
			continue;

		struct cod_origin place = { .file = (char *)path, .line = lines.number };
		cod_autofree char *key = NULL;
		bool parsed =
			cod_equal(line, EXPORT_BEGIN) ? parse_export(&lines, &key, err) : parse_line(line, &key, err);
		if (!parsed) {
			cod_error_set_origin(err, &place);
			return false;
		}
		cod_strings_add(keys, key);
		add_to_batch(batch, key, path, place.line, setting);
	}
	return keys->count > count_before || cod_fail_usage(err, "%s holds no key", path ?: "this");
}

/* Every key's base64 starts with AAAA, for the zeros of a short length. */
bool cod_ssh_keys_are_literal(const char *source)
{
	if (cod_after(source, "----") || cod_after(source, "PuTTY-User-Key-File"))
		return true;
	const char *blob = strstr(source, " AAAA") ?: strstr(source, "\tAAAA");
	return blob && (starts_with_type(cod_ssh_key_without_options(source)) || !cod_file_exists(source));
}

bool cod_key_batch_read(struct cod_key_batch *batch, const char *source, const struct cod_origin *setting,
                        struct cod_strings *keys, struct cod_error *err)
{
	if (cod_ssh_keys_are_literal(source)) {
		cod_autofree char *text = cod_copy(source);
		return parse_keys(batch, text, NULL, setting, keys, err);
	}

	cod_autofree char *text = NULL;
	if (!cod_text_file_read(source, KEYS_FILE_MAX, &text, err))
		return cod_fail_as(err, COD_ERROR_USAGE);
	return parse_keys(batch, text, source, setting, keys, err);
}

bool cod_key_batch_parse(struct cod_key_batch *batch, const char *text, struct cod_strings *keys, struct cod_error *err)
{
	cod_autofree char *copy = cod_copy(text);
	return parse_keys(batch, copy, NULL, NULL, keys, err);
}

static void note_refusal(const char *line, void *takes_none)
{
	if (strstr(line, "is not a public key file"))
		*(bool *)takes_none = true;
}

/* ssh-keygen lists the keys that it takes, with their comments, and says nothing of the others. */
static bool list_good_keys(const struct cod_key_batch *batch, char **ret_listing, struct cod_error *err)
{
	if (!cod_process_need("ssh-keygen", "openssh-client", err))
		return false;

	cod_autostrings struct cod_strings lines = { 0 };
	for (size_t i = 0; i < batch->count; i++)
		cod_strings_addf(&lines, "%s key-%zu\n", batch->items[i].key, i);
	cod_autofree char *text = cod_strings_join(cod_strings_argv(&lines), "");
	cod_autoclose int input = -1;
	if (!cod_process_input(text, &input, err))
		return false;

	bool takes_none = false;
	struct cod_command command = {
		.argv = COD_ARGV("ssh-keygen", "-l", "-f", "-"),
		.input = input,
		.on_line = note_refusal,
		.context = &takes_none,
	};
	if (cod_process_run(&command, ret_listing, err))
		return true;
	if (takes_none)
		cod_set_text(ret_listing, "");
	return takes_none;
}

static bool refuse_key(const struct cod_unchecked_key *key, struct cod_error *err)
{
	cod_fail_usage(err, "ssh-keygen rejects this key, which is cut off, damaged or too weak; "
	                    "get it again from the .pub file, on one line");
	cod_error_set_origin(err, &key->place);
	if (key->source.option)
		cod_error_prefix(err, "%s", key->source.option->flag.name);
	cod_error_set_origin(err, &key->source);
	return false;
}

bool cod_key_batch_list_rejected(const struct cod_key_batch *batch, struct cod_strings *ret, struct cod_error *err)
{
	if (batch->count == 0)
		return true;

	cod_autofree char *listing = NULL;
	if (!list_good_keys(batch, &listing, err))
		return false;

	char *rest = listing;
	const char *line = strsep(&rest, "\n");
	for (size_t i = 0; i < batch->count; i++) {
		cod_autofree char *comment = cod_format(" key-%zu ", i);
		if (strstr(line ?: "", comment))
			line = strsep(&rest, "\n");
		else
			cod_strings_add(ret, batch->items[i].key);
	}
	return true;
}

bool cod_key_batch_check(const struct cod_key_batch *batch, struct cod_error *err)
{
	cod_autostrings struct cod_strings rejected = { 0 };
	if (!cod_key_batch_list_rejected(batch, &rejected, err))
		return false;

	cod_each (key, *batch)
		if (rejected.count > 0 && cod_equal(key->key, rejected.items[0]))
			return refuse_key(key, err);
	return true;
}

bool cod_ssh_keys_read(const char *source, struct cod_strings *keys, struct cod_error *err)
{
	cod_cleanup(cod_key_batch_free) struct cod_key_batch batch = { 0 };
	if (!cod_key_batch_read(&batch, source, NULL, keys, err))
		return false;
	return cod_key_batch_check(&batch, err);
}

bool cod_ssh_keys_check(const struct cod_strings *keys, struct cod_error *err)
{
	cod_each (key, *keys)
		if (strpbrk(*key, "\r\n") || !cod_ssh_key_is_valid(cod_ssh_key_without_options(*key)))
			return cod_fail(err, COD_ERROR_INVALID, "one of the keys is not an SSH public key");
	return true;
}
