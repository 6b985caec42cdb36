/* A token for Resource Manager: a service principal's, else that of Azure's CLI, else the machine's own. */
#include "common/process.h"
#include "discovery/metadata.h"
#include "providers/azure/parts.h"
#include "providers/cloud/oauth.h"

#define METADATA_PATIENCE_MS (20 * COD_SECOND)
#define FEDERATED                                                                                                      \
	"client_assertion_type=urn%3Aietf%3Aparams%3Aoauth%3Aclient-assertion-type%3Ajwt-bearer&client_assertion"

static const char *given(const struct cod_account *account, const char *setting, const char *variable)
{
	const char *value = (setting ? cod_account_setting(account, setting) : NULL) ?: getenv(variable);
	return value && *value ? value : NULL;
}

static bool keep_token(struct cod_account *account, const char *token, const char *source, struct cod_error *err)
{
	if (!cod_matches(token, "[!-~]+"))
		return cod_fail(err, COD_ERROR_MALFORMED, "%s answered with no token", source);
	cod_json_set_text(account->session, "token", token);
	return true;
}

static bool keep_subscription(struct cod_account *account, const char *id)
{
	if (cod_matches(id, COD_AZURE_ID_PATTERN))
		cod_account_default(account, "azure-subscription-id", id);
	return true;
}

/* @field is the form's name for @proof. */
static bool log_in_as_principal(struct cod_account *account, const char *field, const char *proof,
                                struct cod_error *err)
{
	const char *tenant = given(account, "azure-tenant-id", "AZURE_TENANT_ID");
	const char *client = given(account, "azure-client-id", "AZURE_CLIENT_ID");
	if (!tenant || !client || !cod_matches(tenant, COD_AZURE_ID_PATTERN) ||
	    !cod_matches(client, COD_AZURE_ID_PATTERN))
		return cod_fail_usage(
			err, "a service principal's credentials need the ids of its tenant and client; set "
			     "AZURE_TENANT_ID and AZURE_CLIENT_ID, or --azure-tenant-id and --azure-client-id");
	cod_autofree char *url =
		cod_format("%s/%s/oauth2/v2.0/token", cod_json_text(account->session, "login"), tenant);
	cod_autofree char *audience = cod_url_escape(cod_json_text(account->session, "audience"));
	cod_autofree char *escaped = cod_url_escape(proof);
	cod_autofree char *form = cod_format("grant_type=client_credentials&client_id=%s&scope=%s%%2F.default&%s=%s",
	                                     client, audience, field, escaped);
	cod_autofree char *token = NULL;
	return cod_oauth_request_token(account, url, form, &token, err) &&
	       keep_token(account, token, "Azure's log-in service", err);
}

static bool log_in_federated(struct cod_account *account, const char *path, struct cod_error *err)
{
	cod_autofree char *assertion = cod_file_text(path);
	if (!assertion)
		return cod_fail_usage(err, "cannot read %s, which AZURE_FEDERATED_TOKEN_FILE names", path);
	return log_in_as_principal(account, FEDERATED, assertion, err);
}

static bool ask_cli(struct cod_account *account, struct cod_error *err)
{
	cod_autofree char *program = cod_process_find("az"), *output = NULL;
	if (!program)
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS, "az is not installed");
	const char *subscription = cod_account_setting(account, "azure-subscription-id");
	cod_autofree char *resource = cod_format("%s/", cod_json_text(account->session, "audience"));
	struct cod_command command = { .argv = COD_ARGV(program, "account", "get-access-token", "--output", "json",
		                                        "--resource", resource, subscription ? "--subscription" : NULL,
		                                        subscription) };
	if (!cod_process_run(&command, &output, err))
		return false;
	/* Not cod_json_parse(), whose message could quote the token. */
	json_auto_t *answer = json_loads(output, 0, NULL);
	return keep_token(account, cod_json_text(answer, "accessToken"), "az", err) &&
	       keep_subscription(account, cod_json_text(answer, "subscription"));
}

/* @identity, unless it is NULL, picks one of several; @kind is the query's name for it. */
static bool ask_metadata(struct cod_account *account, const char *kind, const char *identity, struct cod_error *err)
{
	cod_cleanup(cod_metadata_freep) struct cod_metadata *metadata = cod_metadata_detect();
	if (!metadata || !cod_equal(cod_metadata_cloud(metadata), "azure"))
		return cod_fail(err, COD_ERROR_NO_CREDENTIALS, "this machine is not on Azure");
	cod_cleanup(cod_bytes_free) struct cod_bytes token = { 0 }, compute = { 0 };
	cod_autofree char *audience = cod_url_escape(cod_json_text(account->session, "audience"));
	cod_autofree char *escaped = cod_url_escape(identity ?: "");
	cod_autofree char *path =
		cod_format("/metadata/identity/oauth2/token?api-version=2018-02-01&resource=%s%%2F", audience);
	if (identity)
		cod_append(&path, "&%s=%s", kind, escaped);
	int64_t patience_ms = account->single_attempt ? 2 * COD_SECOND : METADATA_PATIENCE_MS;
	if (!cod_metadata_get(metadata, path, patience_ms, &token, err))
		return false;
	json_auto_t *answer = json_loads(token.data, 0, NULL);
	if (!keep_token(account, cod_json_text(answer, "access_token"), "the metadata service", err))
		return false;
	if (cod_account_setting(account, "azure-subscription-id"))
		return true;
	if (!cod_metadata_get(metadata, "/metadata/instance/compute?api-version=2021-08-01", patience_ms, &compute,
	                      err))
		return false;
	json_auto_t *facts = json_loads(compute.data, 0, NULL);
	return keep_subscription(account, cod_json_text(facts, "subscriptionId"));
}

static bool find_token(struct cod_account *account, struct cod_error *err)
{
	if (account->on_head)
		return ask_metadata(account, "msi_res_id", cod_account_setting(account, "head-identity"), err) ||
		       cod_fail_within(err, "the head has no token for its managed identity");
	const char *secret = given(account, "azure-client-secret", "AZURE_CLIENT_SECRET");
	const char *token_file = given(account, NULL, "AZURE_FEDERATED_TOKEN_FILE");
	if (secret)
		return log_in_as_principal(account, "client_secret", secret, err);
	if (token_file)
		return log_in_federated(account, token_file, err);

	struct cod_error cli, machine;
	if (ask_cli(account, &cli) ||
	    ask_metadata(account, "client_id", given(account, "azure-client-id", "AZURE_CLIENT_ID"), &machine))
		return true;
	return cod_check_interrupt(err) &&
	       cod_fail(err, COD_ERROR_NO_CREDENTIALS,
	                "there are no credentials for Azure in --azure-client-secret, AZURE_CLIENT_SECRET, "
	                "AZURE_FEDERATED_TOKEN_FILE, Azure's CLI (%.1000s) or a managed identity (%.1000s); run 'az "
	                "login', or "
	                "set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET",
	                cli.message, machine.message);
}

bool cod_azure_log_in(struct cod_account *account, struct cod_error *err)
{
	return find_token(account, err) &&
	       (cod_account_setting(account, "azure-subscription-id") ||
	        cod_fail_usage(err,
	                       "name the Azure subscription with --azure-subscription-id or AZURE_SUBSCRIPTION_ID"));
}
