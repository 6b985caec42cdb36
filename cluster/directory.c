#include "cluster/directory.h"

#include "cluster/spec.h"

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_directory, member, key, .read = cod_option_read), .flag = { key, __VA_ARGS__ }
#define CHOICE(member, key, names)                                                                                     \
	.field = COD_ENUM(struct cod_directory, member, key, names, .read = cod_option_read),                          \
	.type = COD_OPTION_CHOICE, .ignores_case = true, .change = COD_IN_PLACE
/* In sssd's search bases, a question mark ends the DN and the filter. */
#define BASE                                                                                                           \
	.pattern = "[^[:cntrl:]?=]+=[^[:cntrl:]?]+", .max = 1024, .rule = "a DN such as dc=example,dc=org",            \
	.change = COD_IN_PLACE
/* These would undo what keeps the directory in its place, or put a password where it is shown. */
#define OWN_SETTINGS                                                                                                   \
	"ldap_(uri|backup_uri|schema|default_.*|(user_|group_)?search_base|tls_(reqcert|cacert)|id_use_start_tls)|"    \
	"(id|access)_provider|simple_allow_.*|filter_(users|groups)|case_sensitive|use_fully_qualified_names"

static const char *const tls_names[] = { "verified", "unverified", "off", NULL };
const char *const cod_directory_layout_names[] = { "rfc2307", "rfc2307bis", "ad", NULL };

static char *setting_name(const char *setting)
{
	return cod_format("%.*s", (int)strcspn(setting, " ="), setting);
}

static bool check_setting(const char *text, struct cod_error *err)
{
	cod_autofree char *name = setting_name(text);
	if (cod_matches(name, OWN_SETTINGS))
		return cod_fail_usage(err, "cod sets %s itself; use the other keys of [directory]", name);
	return true;
}

/* It is put inside cod's own filter, which a stray parenthesis would end. */
static bool check_filter(const char *text, struct cod_error *err)
{
	int depth = 0;
	for (const char *at = text; *at; at++) {
		depth += (*at == '(') - (*at == ')');
		if ((depth == 0) != (at[1] == '\0'))
			return cod_fail_usage(err, "'%.80s' is not one filter, as its parentheses do not match", text);
	}
	return true;
}

const struct cod_option cod_directory_options[] = {
	{ ROW(uris, "uri", "URI,...", "the LDAP servers, in the order to try them; this key is required"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, .pattern = "ldaps?://[A-Za-z0-9.-]+(:[0-9]{1,5})?/?",
	  .max = 255, .rule = "a URI such as ldaps://ldap.example.org" },
	{ ROW(base, "base", "DN", "where to search for users and groups; this key is required"), BASE },
	{ ROW(user_base, "user-base", "DN", "where to search for users", .implied = "base"), BASE },
	{ ROW(group_base, "group-base", "DN", "where to search for groups", .implied = "base"), BASE },
	{ ROW(bind_dn, "bind-dn", "DN", "whom the machines bind as", .implied = "anonymous"), .change = COD_IN_PLACE,
	  COD_LINE_OPTION, .max = 1024 },
	{ ROW(bind_password, "bind-password", "PASSWORD", "the password of bind-dn", .secret = true),
	  .change = COD_IN_PLACE, COD_LINE_OPTION, .max = 1024, .file_only = true },
	{ CHOICE(tls, "tls", tls_names),
	  .flag = { "tls", "MODE",
	            "verified uses TLS, by StartTLS for ldap://, and checks the certificate; unverified skips "
	            "that check, and off leaves ldap:// unencrypted",
	            "verified" },
	  .rule = "verified, unverified or off" },
	{ .field = COD_POINTER(struct cod_directory, ca_file, "ca-file", &cod_embedded_file_schema,
	                       .read = cod_option_read),
	  .flag = { "ca-file", "FILE", "the authorities that sign the servers' certificates, in PEM",
	            .implied = "the public ones" },
	  .type = COD_OPTION_FILE,
	  .change = COD_IN_PLACE },
	{ CHOICE(layout, "schema", cod_directory_layout_names),
	  .flag = { "schema", "SCHEMA",
	            "how groups list their members: rfc2307 by memberUid, rfc2307bis by member, or ad for Active "
	            "Directory",
	            "rfc2307" },
	  .rule = "rfc2307, rfc2307bis or ad" },
	{ ROW(ssh_key_attribute, "ssh-key-attribute", "NAME", "the attribute that has a user's SSH public keys",
	      "sshPublicKey"),
	  .change = COD_IN_PLACE, .pattern = "[A-Za-z][A-Za-z0-9-]*", .max = 255, .rule = "the name of an attribute" },
	{ ROW(user_filter, "user-filter", "FILTER", "an LDAP filter that a user must match to exist on the cluster"),
	  .change = COD_IN_PLACE, .pattern = "\\([^[:cntrl:]?]+\\)", .max = 4096,
	  .rule = "a filter such as (!(employeeType=former))", .check = check_filter },
	{ ROW(allowed_groups, "allow-groups", "GROUP,...",
	      "the groups whose members may log in, besides those that an account names in directory-groups"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_LIST, COD_DIRECTORY_GROUP_OPTION },
	{ ROW(allows_everyone, "allow-everyone", NULL, "let every user of the directory log in"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_SWITCH },
	{ ROW(sssd_settings, "sssd-setting", "NAME=VALUE", "a further setting for the domain in sssd.conf",
	      .repeats = true),
	  .change = COD_IN_PLACE, .pattern = "[a-z][a-z0-9_]* *=[^[:cntrl:]]+", .max = 4096,
	  .rule = "a setting such as ldap_id_mapping = true", .check = check_setting },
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

bool cod_directory_groups_have(const struct cod_strings *groups, const char *name)
{
	cod_each (group, *groups)
		if (strcasecmp(*group, name) == 0)
			return true;
	return false;
}

struct cod_directory *cod_directory_in_force(const struct cod_spec *spec)
{
	struct cod_directory *directory = cod_schema_clone(&cod_directory_schema, spec->directory);
	if (!directory)
		return NULL;

	cod_each (account, spec->accounts)
		cod_each (group, account->directory_groups)
			cod_strings_add_once(&directory->allowed_groups, *group);
	return directory;
}

void cod_directory_free(struct cod_directory *directory)
{
	cod_schema_free(&cod_directory_schema, directory);
}

void cod_directory_add_settings(const struct cod_directory *directory, struct cod_pairs *settings)
{
	cod_each (setting, directory->sssd_settings) {
		cod_autofree char *name = setting_name(*setting);
		cod_autofree char *value = cod_copy(strchr(*setting, '=') + 1);
		cod_pairs_set(settings, name, cod_trim(value));
	}
}

static bool check_connection(const struct cod_directory *directory, struct cod_error *err)
{
	if (directory->uris.count == 0 || !directory->base)
		return cod_fail_usage(err, "[directory] needs the keys uri and base");
	if (!directory->bind_dn != !directory->bind_password)
		return cod_fail_usage(err, "[directory] needs both bind-dn and bind-password, or neither");
	if (!directory->ca_file)
		return true;

	const char *text = directory->ca_file->text ?: "";
	if (!strstr(text, "-----BEGIN CERTIFICATE-----") || strstr(text, "PRIVATE KEY-----"))
		return cod_fail_usage(err, "[directory]: ca-file should hold certificates in PEM, and no private key");
	return true;
}

/* With no group to allow, sssd would let everybody in. */
static bool check_groups(const struct cod_directory *directory, struct cod_error *err)
{
	if (directory->allowed_groups.count == 0 && !directory->allows_everyone)
		return cod_fail_usage(err,
		                      "[directory] lets nobody in; give it allow-groups or allow-everyone = yes, or "
		                      "give an account directory-groups");

	for (const char *const *name = COD_PRIVILEGED_GROUPS; *name; name++)
		if (cod_directory_groups_have(&directory->allowed_groups, *name))
			return cod_fail_usage(err,
			                      "[directory]: a group named %s could give its members sudo, so the "
			                      "machines ignore it; use another group",
			                      *name);
	return true;
}

static bool check_without_directory(const struct cod_spec *spec, struct cod_error *err)
{
	cod_each (account, spec->accounts) {
		if (account->directory_groups.count > 0) {
			cod_fail_usage(err, "account %s: directory-groups needs a [directory] section", account->name);
			return cod_fail_at(err, account, directory_groups);
		}
	}
	return true;
}

bool cod_directory_check(const struct cod_spec *spec, struct cod_error *err)
{
	if (!spec->directory)
		return check_without_directory(spec, err);

	cod_autodirectory struct cod_directory *directory = cod_directory_in_force(spec);
	if (!check_connection(directory, err) || !check_groups(directory, err))
		return cod_fail_at_heading(err, spec->directory);
	return true;
}
