#include "head/slurm/associations.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/process.h"

#define DUMP_FILE COD_MACHINE_RUN "/accounts"
#define NO_UID "4294967294"
#define DUMP_MAX (64 * COD_MIB)
#define PATIENCE_MS (10 * COD_MINUTE)

bool cod_sacctmgr(const char *const *words, struct cod_error *err)
{
	cod_autostrings struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "sacctmgr", "--immediate");
	cod_strings_extend(&argv, words);
	return cod_process_run(&(struct cod_command){ .argv = cod_strings_argv(&argv), .timeout_ms = PATIENCE_MS },
	                       NULL, err);
}

/* Gives the name in a line such as "User - 'ada':MaxJobs=2", and leaves *@line at what follows that. */
static const char *take_name(char **line)
{
	strsep(line, "'");
	return strsep(line, "'");
}

/* slurmdbd keeps names in lower case, which those of an existing machine need not be. */
static char *key_of(const char *account, const char *user)
{
	return cod_lower(cod_format("%s\n%s", account ?: "", user ?: ""));
}

static void make_index(struct cod_associations *associations)
{
	for (size_t i = associations->count; i-- > 0;) {
		struct cod_association *item = &associations->items[i];
		cod_autofree char *key = key_of(item->account, item->user);
		cod_autofree char *in_any_account = key_of(NULL, item->user);
		item->next = cod_map_get(&associations->index, key);
		cod_map_put(&associations->index, key, item);
		cod_map_put(&associations->index, in_any_account, item);
	}
}

bool cod_associations_read(const char *cluster, struct cod_associations *ret, struct cod_error *err)
{
	struct cod_bytes dump;
	cod_autofree char *which = cod_format("cluster=%s", cluster);
	/* It is made first, so that only root can read it. */
	if (!cod_file_put(DUMP_FILE, "", 0600, err))
		return false;

	if (!cod_sacctmgr(COD_ARGV("dump", which, "file=" DUMP_FILE), err))
		return false;

	if (!cod_file_read(DUMP_FILE, DUMP_MAX, &dump, err))
		return false;

	size_t lines = 1;
	for (const char *at = dump.data; *at; at++)
		lines += *at == '\n';
	*ret = (struct cod_associations){ .text = dump.data, .items = cod_new(lines, sizeof(*ret->items)) };
	const char *parent = "root";
	for (char *rest = dump.data, *line; (line = strsep(&rest, "\n"));) {
		if (cod_after(line, "Parent - '")) {
			parent = take_name(&line);
		} else if (cod_after(line, "Account - '")) {
			const char *account = take_name(&line);
			ret->items[ret->count++] = (struct cod_association){ account, NULL, parent, line ?: "", NULL };
		} else if (cod_after(line, "User - '")) {
			const char *user = take_name(&line);
			ret->items[ret->count++] = (struct cod_association){ parent, user, parent, line ?: "", NULL };
		}
	}
	make_index(ret);
	return true;
}

void cod_associations_free(struct cod_associations *associations)
{
	free(cod_take(associations->text));
	free(cod_take(associations->items));
	cod_map_free(&associations->index);
	associations->count = 0;
}

const struct cod_association *cod_associations_find(const struct cod_associations *associations, const char *account,
                                                    const char *user)
{
	cod_autofree char *key = key_of(account, user);
	return cod_map_get(&associations->index, key);
}

bool cod_associations_have(const struct cod_associations *associations, const char *account, const char *user)
{
	return cod_associations_find(associations, account, user);
}

bool cod_associations_have_setting(const struct cod_associations *associations, const char *account, const char *user,
                                   const char *setting)
{
	const struct cod_association *item = cod_associations_find(associations, account, user);
	while (item && !strstr(item->settings, setting))
		item = item->next;
	return item;
}

bool cod_associations_load(const char *cluster, const char *lines, struct cod_error *err)
{
	if (!lines)
		return true;
	cod_autofree char *text = cod_format("Cluster - '%s'\n%s", cluster, lines);
	if (!cod_file_put(DUMP_FILE, text, 0600, err))
		return false;

	return cod_sacctmgr(COD_ARGV("load", "file=" DUMP_FILE), err);
}

bool cod_associations_lack_uid(const struct cod_users *users, bool *ret, struct cod_error *err)
{
	struct cod_command show = { .argv = COD_ARGV("scontrol", "show", "assoc_mgr", "flags=users") };
	cod_autofree char *text = NULL;
	if (!cod_process_run(&show, &text, err))
		return false;

	*ret = false;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *name = cod_after(strsep(&line, "("), "UserName=");
		if (name && line && cod_after(line, NO_UID ")") && cod_users_find(users, name))
			*ret = true;
	}
	return true;
}
