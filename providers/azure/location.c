/* Which of Azure's clouds, region and subscription: from flags, the environment and the files of Azure's CLI. */
#include "providers/azure/parts.h"

#include <ini.h>

#define BOM "\xef\xbb\xbf"
#define URL_PATTERN "(https?://)?[][A-Za-z0-9.:-]+(/[A-Za-z0-9._/-]*)?"

/* The region tells the cloud, so a cluster's record need not. */
static const struct cloud {
	const char *name, *regions, *default_region, *arm, *login;
} clouds[] = {
	{ "AzureUSGovernment", "us(gov|dod).*", "usgovvirginia", "https://management.usgovcloudapi.net",
	  "https://login.microsoftonline.us" },
	{ "AzureChinaCloud", "china.*", "chinanorth3", "https://management.chinacloudapi.cn",
	  "https://login.chinacloudapi.cn" },
	{ "AzureCloud", ".*", "eastus", "https://management.azure.com", "https://login.microsoftonline.com" },
};
#define PUBLIC_CLOUD (&clouds[COD_COUNT(clouds) - 1])

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

/* "" if there is no such file. The CLI itself writes a BOM. */
static char *read_cli_file(const char *name)
{
	const char *folder = variable("AZURE_CONFIG_DIR");
	cod_autofree char *path =
		folder ? cod_format("%s/%s", folder, name) : cod_format("%s/.azure/%s", variable("HOME") ?: "", name);
	cod_autofree char *text = cod_file_text(path);
	return cod_copy(text ? cod_after(text, BOM) ?: text : "");
}

/* One whole line for inih, which would split a long one and join an indented one to the last. */
static char *next_line(char *line, int size, void *context)
{
	char **rest = context, *text = strsep(rest, "\n");
	if (!text)
		return NULL;
	text = cod_trim(text);
	snprintf(line, (size_t)size, "%s\n", strlen(text) + 3 < (size_t)size ? text : "");
	return line;
}

static int note_entry(void *config, const char *section, const char *name, const char *value)
{
	cod_autofree char *key = cod_lower(cod_format("%s.%s", section, name));
	cod_json_set_text(config, key, value);
	return 1;
}

static json_t *read_config(void)
{
	json_t *config = json_object();
	cod_autofree char *text = read_cli_file("config");
	char *rest = text;
	ini_parse_stream(next_line, &rest, note_entry, config);
	return config;
}

static bool choose_region(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *config = read_config();
	const char *cloud_name = variable("AZURE_CLOUD_NAME") ?: cod_json_text(config, "cloud.name");
	cod_account_default(account, "region", variable("AZURE_DEFAULTS_LOCATION"));
	cod_account_default(account, "region", cod_json_text(config, "defaults.location"));
	for (const struct cloud *cloud = clouds; cloud <= PUBLIC_CLOUD; cloud++)
		if (cloud == PUBLIC_CLOUD || strcasecmp(cloud_name, cloud->name) == 0)
			cod_account_default(account, "region", cloud->default_region);

	/* The CLI also takes "West Europe". */
	cod_autofree char *region = cod_lower(cod_copy(cod_account_setting(account, "region")));
	for (char *space; (space = strchr(region, ' '));)
		memmove(space, space + 1, strlen(space));
	if (!cod_matches(region, "[a-z0-9]{1,40}"))
		return cod_fail_usage(err, "Azure's regions have names such as westeurope; give one with --region");
	cod_json_set_text(account->settings, "region", region);
	return true;
}

static bool choose_subscription(struct cod_account *account, struct cod_error *err)
{
	const char *profile = cod_account_setting(account, "profile");
	cod_autofree char *text = read_cli_file("azureProfile.json");
	json_auto_t *known = json_loads(text, 0, NULL);
	if (!profile)
		cod_account_default(account, "azure-subscription-id", variable("AZURE_SUBSCRIPTION_ID"));
	cod_json_each (each, json_object_get(known, "subscriptions"))
		if (profile ? cod_equal(profile, cod_json_text(each, "name")) : cod_json_flag(each, "isDefault"))
			cod_account_default(account, "azure-subscription-id", cod_json_text(each, "id"));

	const char *id = cod_account_setting(account, "azure-subscription-id");
	if (!id && profile)
		return cod_fail_usage(
			err, "--profile: Azure's CLI knows no subscription named %s; see 'az account list'", profile);
	return !id || cod_matches(id, COD_AZURE_ID_PATTERN) ||
	       cod_fail_usage(err, "that is no subscription's id; give one with --azure-subscription-id");
}

static bool set_base(struct cod_account *account, const char *key, const char *override, const char *usual,
                     struct cod_error *err)
{
	const char *url = cod_account_setting(account, "endpoint") ?: variable(override) ?: variable("COD_AZURE_ENDPOINT") ?: usual;
	if (!cod_matches(url, URL_PATTERN))
		return cod_fail_usage(err, "%s should be a URL such as https://host:port",
		                      variable(override) ? override : "COD_AZURE_ENDPOINT");
	cod_autofree char *base = cod_format("%s%s", strstr(url, "://") ? "" : "https://", url);
	for (size_t length = strlen(base); base[length - 1] == '/'; length--)
		base[length - 1] = 0;
	cod_json_set_text(account->session, key, base);
	return true;
}

bool cod_azure_locate(struct cod_account *account, struct cod_error *err)
{
	if (!choose_region(account, err) || !choose_subscription(account, err))
		return false;
	const char *zone = cod_account_setting(account, "zone"), *subnet = cod_account_setting(account, "subnet");
	if (zone && !cod_matches(zone, "[1-9]"))
		return cod_fail_usage(err, "--zone: Azure's zones are numbers, such as 1");
	if (subnet && !cod_matches(subnet, "/subscriptions/.+/subnets/[^/]+"))
		return cod_fail_usage(
			err, "--subnet: give the whole id, /subscriptions/.../virtualNetworks/NETWORK/subnets/NAME");

	const struct cloud *cloud = clouds;
	while (!cod_matches(cod_account_setting(account, "region"), cloud->regions))
		cloud++;
	cod_json_set_text(account->session, "audience", cloud->arm);
	return set_base(account, "arm", "COD_AZURE_ENDPOINT", cloud->arm, err) &&
	       set_base(account, "login", "AZURE_AUTHORITY_HOST", cloud->login, err) &&
	       set_base(account, "prices", "COD_AZURE_ENDPOINT", "https://prices.azure.com", err);
}
