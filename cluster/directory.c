#include "cluster/directory.h"

#include "cluster/spec.h"

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_directory, member, key, .read = cod_option_read), .flag = { key, __VA_ARGS__ }

const struct cod_option cod_directory_options[] = {
	{ ROW(uris, "uri", "URI,...", "the LDAP servers, in the order to try them; this key is required"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, .pattern = "ldaps?://[A-Za-z0-9.-]+(:[0-9]{1,5})?/?",
	  .rule = "a URI such as ldaps://ldap.example.org" },
	{ ROW(base, "base", "DN", "where to search for users and groups; this key is required"), .change = COD_IN_PLACE,
	  COD_LINE_OPTION },
	{ ROW(bind_dn, "bind-dn", "DN", "whom the machines bind as", .implied = "anonymous"), .change = COD_IN_PLACE,
	  COD_LINE_OPTION },
	{ ROW(bind_password, "bind-password", "PASSWORD", "the password of bind-dn", .secret = true),
	  .change = COD_IN_PLACE, COD_LINE_OPTION, .file_only = true },
	{ .flag = { 0 } },
};

static const struct cod_field fields[] = {
	COD_LIST(struct cod_directory, origins, NULL, &cod_origin_schema),
	{ 0 },
};

static const struct cod_field *next_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_directory_options, COD_OF_CLUSTER, previous);
}

const struct cod_schema cod_directory_schema = {
	.size = sizeof(struct cod_directory),
	.fields = fields,
	.next_field = next_option,
};

bool cod_directory_check(const struct cod_spec *spec, struct cod_error *err)
{
	const struct cod_directory *directory = spec->directory;
	if (directory && (directory->uris.count == 0 || !directory->base)) {
		cod_fail_usage(err, "[directory] needs the keys uri and base");
		return cod_fail_at_heading(err, directory);
	}
	return true;
}
