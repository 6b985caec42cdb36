/* User-data as a machine reads it and as the launcher makes it: gzip, MIME, the node config and the token. */
#include "cluster/node_config.h"
#include "cluster/user_data.h"
#include "common/json.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/spec_checks.h"

static void check_token(const struct cod_token *token)
{
	struct cod_token again;
	cod_autofree char *text = cod_format("cod1:%s:%s", token->pin, token->secret);
	fuzz_check(cod_matches(text, "cod1(:[0-9a-f]{64}){2}") && cod_after(token->pin, token->id));
	fuzz_check(cod_token_parse(text, &again, &(struct cod_error){ 0 }) && cod_equal(again.secret, token->secret));
}

static bool read_node_config(const char *text, size_t size, struct cod_node_config *ret)
{
	struct cod_error err = { 0 };
	if (!fuzz_explained(cod_schema_parse(&cod_node_config_schema, text, size, ret, &err), &err))
		return false;

	check_token(&ret->token);
	if (ret->role == COD_ROLE_HEAD)
		fuzz_check_spec(ret->spec);
	else
		fuzz_check(fuzz_is_one_line(ret->head_address ?: "") && fuzz_is_one_line(ret->group));
	return true;
}

static void read_user_data(const struct cod_bytes *user_data)
{
	cod_autofree char *text = NULL;
	cod_auto(cod_node_config, config);
	struct cod_error err = { 0 };
	bool has_foreign;
	if (fuzz_explained(cod_user_data_read(user_data, &text, &has_foreign, &err), &err))
		read_node_config(text, strlen(text), &config);
}

/* Whatever a user's own file holds, the machine finds cod's node config, or refuses to choose between two. */
static void send_and_read(const struct cod_node_config *config, size_t limit)
{
	struct cod_error err = { 0 };
	cod_auto(cod_embedded_file, part);
	bool has_part = fuzz_explained(cod_user_data_read_part("/lab/own-part", &part, &err), &err);
	struct cod_embedded_files parts = { &part, has_part };

	cod_cleanup(cod_bytes_free) struct cod_bytes user_data = { 0 };
	if (!fuzz_explained(cod_user_data_make(config, &parts, limit, "aws", &user_data, &err), &err))
		return;
	fuzz_check(user_data.size <= limit);

	cod_autofree char *text = NULL;
	bool has_foreign;
	if (!cod_user_data_read(&user_data, &text, &has_foreign, &err)) {
		fuzz_check(strstr(err.message, "two node configs"));
		return;
	}
	json_auto_t *sent = cod_schema_to_json(&cod_node_config_schema, config);
	json_auto_t *found = json_loads(text, 0, NULL);
	fuzz_check(json_equal(found, sent) && has_foreign == has_part);
}

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	struct cod_error err = { 0 };
	struct cod_token token;
	const struct fuzz_piece *piece = fuzz_answer("token");
	if (piece && fuzz_explained(cod_token_parse(piece->body.data, &token, &err), &err))
		check_token(&token);

	piece = fuzz_answer("user-data");
	if (piece)
		read_user_data(&piece->body);

	piece = fuzz_answer("node.json");
	if (!piece)
		return;
	/* A config that is refused is left empty, and is sent all the same, for the sake of the user's part. */
	cod_auto(cod_node_config, config);
	read_node_config(piece->body.data, piece->body.size, &config);
	send_and_read(&config, COD_KIB);
}
