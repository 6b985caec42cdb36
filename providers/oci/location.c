#include "providers/oci/location.h"

#include "providers/oci/api.h"
#include "providers/oci/job_identity.h"
#include "providers/oci/profile.h"

#define DEFAULT_REGION "us-ashburn-1"
#define USER_TAGS_MAX 6 /* of OCI's ten */
#define OCID_PATTERN "ocid1\\.[A-Za-z0-9_.:-]{1,249}"
#define URL_PATTERN "https?://[][A-Za-z0-9.:-]+(/[A-Za-z0-9._/-]*)?"

bool cod_oci_check_location(const struct cod_account *account, const char *region, struct cod_error *err)
{
	const struct cod_oci_state *state = cod_oci_state(account);
	const struct {
		const char *value, *flag, *pattern, *rule;
	} rules[] = {
		{ region, "region", COD_OCI_REGION_PATTERN, "a region's full name, such as " DEFAULT_REGION },
		{ state->tenancy, "oci-tenancy", OCID_PATTERN, "an OCID" },
		{ state->compartment, "oci-compartment", OCID_PATTERN, "an OCID" },
		{ account->spec->subnet, "subnet", OCID_PATTERN, "an OCID" },
		{ account->location.endpoint, "endpoint", URL_PATTERN, "a URL such as https://host:port" },
	};

	for (size_t i = 0; i < COD_COUNT(rules); i++)
		if (rules[i].value && !cod_matches(rules[i].value, rules[i].pattern))
			return cod_fail_usage(err, "--%s, or your configured value for it, must be %s", rules[i].flag,
			                      rules[i].rule);
	return true;
}

static bool check_spec(const struct cod_spec *spec, struct cod_error *err)
{
	if (spec->tags.count > USER_TAGS_MAX)
		return cod_fail_usage(err, "--tag: OCI has room for only %d tags besides cod's own", USER_TAGS_MAX);

	cod_each (group, spec->groups) {
		json_auto_t *tags = NULL;
		if (!cod_oci_job_tags(group, &tags, err))
			return false;
	}
	return true;
}

bool cod_oci_locate(struct cod_account *account, struct cod_error *err)
{
	struct cod_oci_state *state = cod_oci_state(account);
	struct cod_location *location = &account->location;

	cod_setting_default(&location->profile, cod_environment("OCI_CLI_PROFILE"));
	cod_auto(cod_oci_profile, profile);
	if (!cod_oci_read_profile(account, &profile, err))
		return false;

	cod_setting_default(&location->endpoint, cod_environment("OCI_CLI_ENDPOINT"));
	cod_setting_default(&state->tenancy, profile.tenancy);
	cod_setting_default(&state->compartment, profile.compartment);
	cod_setting_default(&location->region, profile.region);
	cod_setting_default(&location->region, cod_environment("OCI_REGION"));
	state->region_is_default = !location->region;
	cod_setting_default(&location->region, DEFAULT_REGION);

	if (!check_spec(account->spec, err))
		return false;
	return cod_oci_check_location(account, location->region, err);
}

/* Each tenancy has its own prefix for the domains' names, so their end will do: AD-2. */
static bool is_named(const char *domain, const char *zone)
{
	size_t length = strlen(domain);
	size_t wanted = strlen(zone);
	return wanted <= length && strcasecmp(domain + length - wanted, zone) == 0;
}

static bool choose_domain(struct cod_account *account, const char *zone, struct cod_error *err)
{
	struct cod_oci_state *state = cod_oci_state(account);
	if (!cod_account_log_in(account, err))
		return false;

	cod_autofree char *query = cod_format("?compartmentId=%s", state->compartment ?: "");
	struct cod_oci_call call = { "list availability domains", .service = COD_OCI_IDENTITY,
		                     .collection = "availabilityDomains", .rest = query };
	json_auto_t *domains = NULL;
	if (!cod_oci_pages(account, &call, &domains, err))
		return false;

	const char *chosen = NULL;
	cod_autofree char *names = NULL;
	cod_json_each (domain, domains) {
		const char *name;
		if (!cod_api_need_text(account, call.what, domain, "name", &name, err))
			return false;

		cod_append_item(&names, ", ", name);
		if (is_named(name, zone) && (!chosen || strcmp(name, chosen) < 0))
			chosen = name;
	}
	if (!chosen)
		return cod_fail_usage(err, "--zone: there is no availability domain %s here, only: %s", zone,
		                      names ? cod_printable(names) : "none");

	cod_set_text(&state->domain, chosen);
	return true;
}

bool cod_oci_domain(struct cod_account *account, const char **ret, struct cod_error *err)
{
	const struct cod_oci_state *state = cod_oci_state(account);
	const char *zone = account->location.zone ?: "";

	/* A kept home or the user's subnet may have set the zone since the domain was chosen. */
	bool is_known = state->domain && is_named(state->domain, zone);
	if (!is_known && !choose_domain(account, zone, err))
		return false;

	*ret = state->domain;
	return true;
}
