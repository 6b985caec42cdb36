/* AWS's keys, looked for in the order of its own tools. */
#include "providers/aws/credentials.h"

#include "common/clock.h"
#include "common/process.h"
#include "discovery/metadata.h"
#include "providers/aws/profile.h"

#include <strings.h>

#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"
#define METADATA_PATIENCE_MS (3 * COD_SECOND)

static bool keep(struct cod_account *account, const char *source, const char *key_id, const char *secret,
                 const char *token, struct cod_error *err)
{
	if (!cod_matches(key_id, "[A-Za-z0-9_-]+") || !cod_matches(secret, "[[:graph:]]+") ||
	    !cod_matches(token ?: "", "[[:graph:]]*") || strpbrk(secret, "\"'") || strpbrk(token ?: "", "\"'"))
		return cod_fail(
			err, COD_ERROR_INVALID,
			"the AWS credentials from %s are incomplete or malformed; they need both a key's id and "
			"its secret, with no spaces or quotes",
			source);
	cod_json_set_text(account->session, "key_id", key_id);
	cod_json_set_text(account->session, "secret", secret);
	cod_json_set_text(account->session, "token", token ?: "");
	return true;
}

/* The parser's own complaint is dropped, as it would quote a secret. */
static bool keep_document(struct cod_account *account, const char *source, const char *text, const char *token_key,
                          struct cod_error *err)
{
	json_auto_t *keys = json_loads(text, 0, NULL);
	return keep(account, source, cod_json_text(keys, "AccessKeyId"), cod_json_text(keys, "SecretAccessKey"),
	            cod_json_text(keys, token_key), err);
}

static bool from_program(struct cod_account *account, const char *source, const char *const *argv,
                         const char *const *environment, struct cod_error *err)
{
	cod_autofree char *output = NULL;
	struct cod_command command = { .argv = argv, .environment = environment, .timeout_ms = 2 * COD_MINUTE };
	if (cod_process_run(&command, &output, err))
		return keep_document(account, source, output, "SessionToken", err);
	if (err->kind != COD_ERROR_INTERRUPTED)
		err->kind = COD_ERROR_NO_CREDENTIALS;
	return cod_fail_within(err, "no AWS credentials from %s", source);
}

/* Quotes and backslashes work as in a shell, and nothing else does. */
static bool split_words(const char *line, struct cod_strings *words)
{
	char quote = 0;
	while (*(line += strspn(line, " \t"))) {
		cod_autofree char *word = cod_new(strlen(line) + 1, 1);
		for (char *end = word; *line && (quote || !strchr(" \t", *line)); line++) {
			if (*line == quote)
				quote = 0;
			else if (!quote && strchr("'\"", *line))
				quote = *line;
			else if (*line == '\\' && line[1] && (!quote || (quote == '"' && strchr("\"\\", line[1]))))
				*end++ = *++line;
			else
				*end++ = *line;
		}
		cod_strings_add(words, word);
	}
	return !quote && words->count > 0;
}

static bool from_process(struct cod_account *account, const char *line, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	if (!split_words(line, &argv))
		return cod_fail(err, COD_ERROR_INVALID, "the credential_process of AWS profile %s has an unclosed quote",
		                cod_aws_profile_name(account));
	return from_program(account, "the profile's credential_process", cod_strings_argv(&argv), NULL, err);
}

/* The aws command heeds a web identity in the environment beside AWS_PROFILE, but not beside --profile. */
static bool follows_environment(const struct cod_account *account)
{
	const char *profile = cod_account_setting(account, "profile");
	return !profile ||
	       (cod_equal(profile, cod_aws_variable("AWS_PROFILE")) && !cod_aws_variable("AWS_ACCESS_KEY_ID"));
}

static bool from_cli(struct cod_account *account, struct cod_error *err)
{
	cod_autofree char *cli = cod_process_find("aws");
	if (!cli)
		return cod_fail(
			err, COD_ERROR_NO_CREDENTIALS,
			"AWS credentials by single sign-on, a role or a container need the aws command, version "
			"2.9 or later; install it, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_strings_add(&argv, cli, "configure", "export-credentials", "--format", "process");
	if (!follows_environment(account))
		cod_strings_addf(&argv, "--profile=%s", cod_aws_profile_name(account));
	cod_autofree char *redirect = cod_format("AWS_ENDPOINT_URL=%s", cod_account_setting(account, "endpoint") ?: "");
	return from_program(account, "the aws command", cod_strings_argv(&argv),
	                    cod_account_setting(account, "endpoint") ? COD_ARGV(redirect) : NULL, err);
}

/* Fails with ENOENT if this is no instance, or one with no role. */
static bool from_instance(struct cod_account *account, struct cod_error *err)
{
	cod_cleanup(cod_metadata_freep) struct cod_metadata *metadata = cod_metadata_detect();
	cod_cleanup(cod_bytes_free) struct cod_bytes role = { 0 }, keys = { 0 };
	if (!metadata || !cod_equal(cod_metadata_cloud(metadata), "aws"))
		return cod_fail(err, COD_ERROR_NOT_FOUND, "this machine is not EC2's");
	if (!cod_metadata_get(metadata, ROLES_PATH, METADATA_PATIENCE_MS, &role, err))
		return false;
	if (!cod_matches(cod_trim(role.data), "[A-Za-z0-9_+=,.@-]+"))
		return cod_fail(err, COD_ERROR_NOT_FOUND, "this instance has no role");
	cod_autofree char *path = cod_format(ROLES_PATH "%s", cod_trim(role.data));
	return cod_metadata_get(metadata, path, METADATA_PATIENCE_MS, &keys, err) &&
	       keep_document(account, "this instance's role", keys.data, "Token", err);
}

static bool from_last_resort(struct cod_account *account, struct cod_error *err)
{
	bool disabled = strcasecmp(cod_aws_variable("AWS_EC2_METADATA_DISABLED") ?: "", "true") == 0;
	if (!disabled && from_instance(account, err))
		return true;
	cod_autofree char *trouble = disabled || err->kind == COD_ERROR_NOT_FOUND ? NULL : cod_format(" (%s)", err->message);
	return cod_check_interrupt(err) && cod_fail(err, COD_ERROR_NO_CREDENTIALS,
	                                       "there are no AWS credentials in --aws-access-key-id, "
	                                       "AWS_ACCESS_KEY_ID, profile %s of ~/.aws or "
	                                       "an instance's role%s; set one of these, or run 'aws configure'",
	                                       cod_aws_profile_name(account), trouble ?: "");
}

static bool from_own_role(struct cod_account *account, struct cod_error *err)
{
	if (from_instance(account, err))
		return true;
	if (err->kind != COD_ERROR_INTERRUPTED)
		err->kind = COD_ERROR_NO_CREDENTIALS;
	return cod_fail_within(err, "the head has no AWS credentials from its instance profile");
}

bool cod_aws_log_in(struct cod_account *account, struct cod_error *err)
{
	if (account->on_head)
		return from_own_role(account, err);
	const char *key_id = cod_account_setting(account, "aws-access-key-id");
	const char *secret = cod_account_setting(account, "aws-secret-key");
	if (key_id || secret)
		return keep(account, "--aws-access-key-id and --aws-secret-key", key_id, secret,
		            cod_account_setting(account, "aws-session-token"), err);

	bool named = cod_account_setting(account, "profile");
	if (!named && (key_id = cod_aws_variable("AWS_ACCESS_KEY_ID")))
		return keep(account, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", key_id,
		            cod_aws_variable("AWS_SECRET_ACCESS_KEY"),
		            cod_aws_variable("AWS_SESSION_TOKEN") ?: cod_aws_variable("AWS_SECURITY_TOKEN"), err);

	const json_t *profile = cod_aws_profile(account);
	if (named && !profile)
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS,
		                "no AWS credentials: ~/.aws has no profile %s; name another with --profile",
		                cod_aws_profile_name(account));
	if (*cod_json_text(profile, "role_arn") || *cod_json_text(profile, "sso_account_id") ||
	    *cod_json_text(profile, "login_session") ||
	    (follows_environment(account) && cod_aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE")))
		return from_cli(account, err);
	if (*(key_id = cod_json_text(profile, "aws_access_key_id")) || *cod_json_text(profile, "aws_secret_access_key"))
		return keep(account, "the profile", key_id, cod_json_text(profile, "aws_secret_access_key"),
		            cod_json_text(profile, "aws_session_token"), err);
	if (*cod_json_text(profile, "credential_process"))
		return from_process(account, cod_json_text(profile, "credential_process"), err);
	if (cod_aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
	    cod_aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
		return from_cli(account, err);
	return from_last_resort(account, err);
}
