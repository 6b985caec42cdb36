#include "system/sssd_conf.h"

#include "cluster/protocol.h"
#include "common/file.h"

#include <grp.h>
#include <pwd.h>

/* Many sites make Debian's group `users`, which has no rights, everyone's primary group. */
#define USERS_GID 100
#define NO_ID 65535
#define AD_IS_DISABLED "(userAccountControl:1.2.840.113556.1.4.803:=2)"

/* Only the shells that are named here are replaced where they are missing, so that nologin keeps its meaning. */
static const char preamble[] = COD_SSSD_CONF_HEADING
	"[sssd]\n"
	"services = nss, pam, ssh\n"
	"domains = directory\n"
	"\n"
	"[nss]\n"
	"memcache_timeout = 15\n"
	"entry_negative_timeout = 5\n"
	"default_shell = /bin/bash\n"
	"shell_fallback = /bin/bash\n"
	"allowed_shells = /bin/zsh, /usr/bin/zsh, /bin/tcsh, /usr/bin/tcsh, /bin/csh, /bin/ksh, /usr/bin/fish, "
	"/usr/local/bin/bash\n";

static const char *const constants[][2] = {
	{ "id_provider", "ldap" },
	{ "auth_provider", "none" },
	{ "chpass_provider", "none" },
	{ "sudo_provider", "none" },
	{ "autofs_provider", "none" },
	/* sudo ignores the case of names, so Cod has to be hidden as cod is. */
	{ "case_sensitive", "false" },
	{ "min_id", COD_TEXT_OF(USERS_GID) },
	{ "override_homedir", "/home/%u" },
	{ "entry_cache_timeout", "60" },
	{ "entry_cache_group_timeout", "15" },
	{ "offline_timeout", "10" },
	{ "offline_timeout_max", "20" },
	{ "offline_timeout_random_offset", "5" },
	{ "ldap_referrals", "false" },
	/* Groups that are found in that way would not pass through the filter. */
	{ "ldap_use_tokengroups", "false" },
};

struct ids {
	int64_t *items;
	size_t count;
};

/* What this machine's own files have. */
struct own {
	struct cod_strings users, groups;
	struct ids uids, gids;
};

static void own_free(struct own *own)
{
	cod_strings_free(&own->users);
	cod_strings_free(&own->groups);
	free(own->uids.items);
	free(own->gids.items);
}

int64_t cod_highest_usable_id(void)
{
	cod_autofree char *map = cod_file_text("/proc/self/uid_map");
	int64_t highest = 0;
	for (char *rest = map, *line; (line = strsep(&rest, "\n"));) {
		int64_t first = strtoll(line, &line, 10);
		strtoll(line, &line, 10);
		highest = cod_max(highest, first + (int64_t)strtoll(line, NULL, 10) - 1);
	}
	return highest ?: UINT32_MAX - 1;
}

static int compare_ids(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* A group that the cluster file names is seen whatever its name, as `staff` is both Debian's and many a site's. */
static void read_own(const struct cod_directory *directory, struct own *ret)
{
	for (int id = 0; id <= COD_ADMIN_UID; id++) {
		*cod_list_add(&ret->uids) = id;
		if (id != USERS_GID)
			*cod_list_add(&ret->gids) = id;
	}
	*cod_list_add(&ret->uids) = NO_ID;

	cod_cleanup(fclosep) FILE *users = fopen("/etc/passwd", "re");
	for (const struct passwd *user; users && (user = fgetpwent(users));) {
		cod_strings_add(&ret->users, user->pw_name);
		*cod_list_add(&ret->uids) = user->pw_uid;
	}

	cod_strings_extend(&ret->groups, COD_PRIVILEGED_GROUPS);
	cod_cleanup(fclosep) FILE *groups = fopen("/etc/group", "re");
	for (const struct group *group; groups && (group = fgetgrent(groups));) {
		if (!cod_directory_groups_have(&directory->allowed_groups, group->gr_name))
			cod_strings_add(&ret->groups, group->gr_name);
		if (group->gr_gid != USERS_GID)
			*cod_list_add(&ret->gids) = group->gr_gid;
	}

	qsort(ret->uids.items, ret->uids.count, sizeof(int64_t), compare_ids);
	qsort(ret->gids.items, ret->gids.count, sizeof(int64_t), compare_ids);
}

/* The terms of a filter that no entry passes whose @attribute is among the sorted @ids, or cannot be used here. */
static char *excluding(const char *attribute, const struct ids *ids)
{
	char *terms = NULL;
	for (size_t i = 0; i < ids->count; i++) {
		long long first = ids->items[i];
		while (i + 1 < ids->count && ids->items[i + 1] <= ids->items[i] + 1)
			i++;

		long long last = ids->items[i];
		if (first == last)
			cod_append(&terms, "(!(%s=%lld))", attribute, first);
		else
			cod_append(&terms, "(!(&(%s>=%lld)(%s<=%lld)))", attribute, first, attribute, last);
	}

	long long highest = cod_highest_usable_id();
	if (highest < INT32_MAX)
		cod_append(&terms, "(!(%s>=%lld))", attribute, highest + 1);
	return terms;
}

static void add_search_bases(const struct cod_directory *directory, const struct own *own, struct cod_pairs *settings)
{
	cod_autofree char *uids = excluding(cod_pairs_get(settings, "ldap_user_uid_number") ?: "uidNumber", &own->uids);
	cod_autofree char *primary_gids =
		excluding(cod_pairs_get(settings, "ldap_user_gid_number") ?: "gidNumber", &own->gids);
	const char *enabled = directory->layout == COD_DIRECTORY_AD ? "(!" AD_IS_DISABLED ")" : "";
	cod_autofree char *users = cod_format("%s?subtree?(&%s%s%s%s)", directory->user_base ?: directory->base, uids,
	                                      primary_gids, enabled, directory->user_filter ?: "");

	cod_autofree char *gids =
		excluding(cod_pairs_get(settings, "ldap_group_gid_number") ?: "gidNumber", &own->gids);
	cod_autofree char *groups = cod_format("%s?subtree?(&%s)", directory->group_base ?: directory->base, gids);

	cod_pairs_set(settings, "ldap_search_base", directory->base);
	cod_pairs_set(settings, "ldap_user_search_base", users);
	cod_pairs_set(settings, "ldap_group_search_base", groups);
}

static void set_list(struct cod_pairs *settings, const char *name, const struct cod_strings *items)
{
	cod_autofree char *text = cod_strings_join(cod_strings_argv(items), ", ");
	cod_pairs_set(settings, name, text);
}

static void add_connection(const struct cod_directory *directory, struct cod_pairs *settings)
{
	set_list(settings, "ldap_uri", &directory->uris);
	cod_pairs_set(settings, "ldap_default_bind_dn", directory->bind_dn);
	cod_pairs_set(settings, "ldap_default_authtok", directory->bind_password);
	cod_pairs_set(settings, "ldap_id_use_start_tls", directory->tls == COD_DIRECTORY_TLS_OFF ? "false" : "true");
	cod_pairs_set(settings, "ldap_tls_reqcert", directory->tls == COD_DIRECTORY_TLS_UNVERIFIED ? "never" : "hard");
	cod_pairs_set(settings, "ldap_tls_cacert",
	              directory->ca_file ? COD_SSSD_CA_PATH : "/etc/ssl/certs/ca-certificates.crt");
}

char *cod_sssd_conf(const struct cod_directory *directory)
{
	cod_autopairs struct cod_pairs settings = { 0 };
	for (size_t i = 0; i < COD_COUNT(constants); i++)
		cod_pairs_add(&settings, constants[i][0], constants[i][1]);
	cod_pairs_add(&settings, "ldap_schema", cod_directory_layout_names[directory->layout]);
	cod_pairs_add(&settings, "ldap_user_ssh_public_key", directory->ssh_key_attribute);
	cod_directory_add_settings(directory, &settings);
	add_connection(directory, &settings);

	cod_pairs_set(&settings, "access_provider", directory->allows_everyone ? "permit" : "simple");
	if (!directory->allows_everyone)
		set_list(&settings, "simple_allow_groups", &directory->allowed_groups);

	cod_cleanup(own_free) struct own own = { 0 };
	read_own(directory, &own);
	add_search_bases(directory, &own, &settings);
	set_list(&settings, "filter_users", &own.users);
	set_list(&settings, "filter_groups", &own.groups);

	char *text = cod_format("%s\n[domain/directory]\n", preamble);
	cod_each (setting, settings)
		cod_append(&text, "%s = %s\n", setting->key, setting->value);
	return text;
}
