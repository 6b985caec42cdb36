#include "firstboot/existing/init_spec.h"

#include "cluster/layers.h"
#include "cluster/section_secrets.h"
#include "common/progress.h"

/* The other options are about starting machines. */
#define OPTIONS_TAKEN                                                                                                  \
	"health-(check|interval|timeout)|skip-health-checks|yield-to-owner|owner-quiet-time|"                          \
	"metrics-address|"                                                                                             \
	"name|lease|accounting|slurm-file|(head-)?hook|hook-timeout|default|time-limit|features|gres|threads-per-core"

struct unused {
	char *value;
};

#define PROVIDER_KEY(key, scope, is_secret)                                                                            \
	{                                                                                                              \
		COD_PROVIDER_OPTION(struct unused, value, scope, key, "VALUE", .secret = (is_secret)), COD_LINE_OPTION \
	}

const struct cod_option cod_init_spec_provider_keys[] = {
	PROVIDER_KEY("aws-access-key-id", COD_OF_CREDENTIAL, true),
	PROVIDER_KEY("aws-secret-key", COD_OF_CREDENTIAL, true),
	PROVIDER_KEY("aws-session-token", COD_OF_CREDENTIAL, true),
	PROVIDER_KEY("azure-subscription-id", COD_OF_LOCATION, false),
	PROVIDER_KEY("azure-tenant-id", COD_OF_CREDENTIAL, false),
	PROVIDER_KEY("azure-client-id", COD_OF_CREDENTIAL, false),
	PROVIDER_KEY("azure-client-secret", COD_OF_CREDENTIAL, true),
	PROVIDER_KEY("project-id", COD_OF_LOCATION, false),
	PROVIDER_KEY("gcp-key-file", COD_OF_CREDENTIAL, false),
	PROVIDER_KEY("oci-compartment", COD_OF_LOCATION, false),
	PROVIDER_KEY("oci-tenancy", COD_OF_LOCATION, false),
	PROVIDER_KEY("oci-user", COD_OF_CREDENTIAL, false),
	PROVIDER_KEY("oci-fingerprint", COD_OF_CREDENTIAL, false),
	PROVIDER_KEY("oci-key-file", COD_OF_CREDENTIAL, false),
	{ .flag.name = NULL },
};

static void reset_to_default(struct cod_spec *spec, const struct cod_option *option)
{
	if (option->scope == COD_OF_CLUSTER) {
		cod_autospec struct cod_spec *defaults = cod_spec_new();
		cod_field_copy(&option->field, defaults, spec);
	} else if (option->scope == COD_OF_GROUP) {
		cod_auto(cod_group, defaults);
		cod_group_init(&defaults, COD_DEFAULT_GROUP);
		cod_each (group, spec->groups)
			cod_field_copy(&option->field, &defaults, group);
	}
}

bool cod_init_spec_read(const struct cod_arguments *arguments, struct cod_spec **ret, struct cod_error *err)
{
	static const struct cod_option *const tables[] = { cod_init_spec_provider_keys, NULL };
	cod_autospec struct cod_spec *spec = NULL;
	cod_auto(cod_access, access);
	if (!cod_spec_from_flags(&arguments->flags, tables, &spec, &access, err))
		return false;

	cod_autofree char *ignored = NULL;
	const struct cod_option *option;
	for (size_t i = 0; (option = cod_option_at(tables, i)); i++) {
		if (cod_matches(option->flag.name, OPTIONS_TAKEN))
			continue;

		reset_to_default(spec, option);
		if (!option->flag.secret)
			cod_spec_mention_origins(spec, &access, option, &ignored);
	}
	if (ignored)
		cod_note("These settings apply only to cod-launch, and are ignored: %s.", ignored);

	spec->derived.head_is_existing = true;
	spec->derived.exports_home = cod_flag_given(arguments, "export-home");
	if (!cod_spec_check(spec, err))
		return false;
	if (!cod_section_secrets_check(spec, err))
		return false;

	*ret = cod_take(spec);
	return true;
}
