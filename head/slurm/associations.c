#include "head/slurm/associations.h"

#include "cluster/protocol.h"
#include "common/clock.h"
#include "common/process.h"

#define DUMP_FILE COD_MACHINE_RUN "/accounts"
#define DUMP_MAX (64 * COD_MIB)
#define PATIENCE_MS (10 * COD_MINUTE)

bool cod_sacctmgr(const char *const *words, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 };
	cod_strings_add(&argv, "sacctmgr", "--immediate");
	cod_strings_extend(&argv, words);
	return cod_process_run(&(struct cod_command){ .argv = cod_strings_argv(&argv), .timeout_ms = PATIENCE_MS },
	                       NULL, err);
}

/* Cuts a line such as "User - 'ada':MaxJobs=2" after the name, if it starts with @start. */
static const char *take_name(char **line, const char *start)
{
	if (!cod_after(*line, start))
		return NULL;
	*line += strlen(start);
	return strsep(line, "'");
}

bool cod_associations_read(const char *cluster, struct cod_associations *ret, struct cod_error *err)
{
	struct cod_bytes dump;
	cod_autofree char *which = cod_format("cluster=%s", cluster);
	/* It is made first, so that only root can read it. */
	if (!cod_file_put(DUMP_FILE, "", 0600, err) || !cod_sacctmgr(COD_ARGV("dump", which, "file=" DUMP_FILE), err))
		return false;
	if (!cod_file_read(DUMP_FILE, DUMP_MAX, &dump, err))
		return false;

	size_t lines = 1;
	for (const char *at = dump.data; *at; at++)
		lines += *at == '\n';
	*ret = (struct cod_associations){ .text = dump.data, .items = cod_new(lines, sizeof(*ret->items)) };
	const char *parent = "root", *name;
	for (char *rest = dump.data, *line; (line = strsep(&rest, "\n"));) {
		if ((name = take_name(&line, "Parent - '")))
			parent = name;
		else if ((name = take_name(&line, "Account - '")))
			ret->items[ret->count++] = (struct cod_association){ name, NULL, line ?: "" };
		else if ((name = take_name(&line, "User - '")))
			ret->items[ret->count++] = (struct cod_association){ parent, name, line ?: "" };
	}
	return true;
}

void cod_associations_free(struct cod_associations *associations)
{
	free(cod_take(associations->text));
	free(cod_take(associations->items));
	associations->count = 0;
}

bool cod_associations_have(const struct cod_associations *associations, const char *account, const char *user)
{
	for (size_t i = 0; i < associations->count; i++) {
		const struct cod_association *item = &associations->items[i];
		/* slurmdbd keeps names in lower case, which those of an existing machine need not be. */
		bool is_user = user ? item->user && strcasecmp(item->user, user) == 0 : !item->user;
		if (is_user && (!account || cod_equal(item->account, account)))
			return true;
	}
	return false;
}

bool cod_associations_load(const char *cluster, const char *lines, struct cod_error *err)
{
	if (!lines)
		return true;
	cod_autofree char *text = cod_format("Cluster - '%s'\n%s", cluster, lines);
	return cod_file_put(DUMP_FILE, text, 0600, err) && cod_sacctmgr(COD_ARGV("load", "file=" DUMP_FILE), err);
}
