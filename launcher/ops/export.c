#include "launcher/ops/export.h"

#include "cluster/section_secrets.h"
#include "cluster/sections.h"
#include "cluster/spec_print.h"
#include "common/file.h"
#include "common/progress.h"
#include "providers/provider.h"

#include <libgen.h>

#define CONFIG_FILE "cluster.ini"
#define OLD_FILE_MAX (16 * COD_MIB)

static const struct cod_field result_fields[] = {
	COD_FIELD(struct cod_export_result, config, "config", .always = true),
	COD_FIELD(struct cod_export_result, files, "files", .always = true),
	{ 0 },
};

const struct cod_schema cod_export_result_schema = { .size = sizeof(struct cod_export_result),
	                                             .fields = result_fields };

/* Whether @texts, which are by path, have room for @text at @path. */
static bool is_free(const struct cod_pairs *texts, const char *path, const char *text)
{
	const char *present = cod_pairs_get(texts, path);
	return !cod_equal(path, CONFIG_FILE) && (!present || cod_equal(present, text));
}

/* A file's name counts, to Slurm and to an update. So where two share one, the second gets a folder of its own. */
static void place(struct cod_embedded_file *file, struct cod_pairs *texts)
{
	if (!file)
		return;

	cod_autofree char *path = cod_copy(file->name);
	for (int number = 2; !is_free(texts, path, file->text); number++) {
		free(path);
		path = cod_format("files-%d/%s", number, file->name);
	}

	cod_pairs_set(texts, path, file->text);
	cod_set_text(&file->name, path);
}

static void place_files_of(const struct cod_section_kind *kind, struct cod_section section, struct cod_pairs *texts)
{
	cod_each_option (option, kind->options) {
		if (option->scope != kind->scope || option->type != COD_OPTION_FILE)
			continue;

		struct cod_embedded_file **file = cod_field_member(&option->field, section.object);
		place(*file, texts);
	}
}

/* Gives the text of each file by its path in the folder. The cluster file is the last. */
static struct cod_pairs make_texts(const struct cod_spec *original)
{
	/* A launch from the file is not to take a home that has long been used up, or restore an old backup. */
	cod_autospec struct cod_spec *spec = cod_spec_copy(original);
	cod_set_text(&spec->home_from, NULL);
	cod_set_text(&spec->from_backup, NULL);

	struct cod_pairs texts = { 0 };
	cod_each (file, spec->slurm_files)
		place(file, &texts);
	cod_each (file, spec->user_data)
		place(file, &texts);
	place(spec->head_hook, &texts);
	cod_each_section_kind (kind)
		for (size_t i = 0; i < cod_sections_count(kind, spec); i++)
			place_files_of(kind, cod_section_at(kind, spec, i), &texts);

	cod_autofree char *config =
		cod_spec_text(&(struct cod_shown_spec){ .spec = spec, .tables = cod_provider_options() });
	cod_pairs_add(&texts, CONFIG_FILE, config);
	return texts;
}

static bool would_lose(const char *path, const char *text)
{
	if (!cod_file_exists(path))
		return false;

	cod_cleanup(cod_bytes_free) struct cod_bytes old = { 0 };
	if (!cod_file_read(path, OLD_FILE_MAX, &old, &(struct cod_error){ 0 }))
		return true;
	return old.size != strlen(text) || !cod_equal(old.data, text);
}

static bool ask_before_replacing(const struct cod_export_request *request, const struct cod_pairs *texts,
                                 struct cod_error *err)
{
	cod_autofree char *replaced = NULL;
	cod_each (file, *texts) {
		cod_autofree char *path = cod_format("%s/%s", request->folder, file->key);
		if (would_lose(path, file->value))
			cod_append_item(&replaced, ", ", path);
	}
	if (!replaced)
		return true;

	cod_autofree char *warning = cod_format("This replaces what is in %s", replaced);
	return cod_ask(request->asker, warning, err);
}

/* A hook may hold a secret, so only its owner can read it. */
static bool store(const char *path, const char *text, struct cod_error *err)
{
	cod_autofree char *folder = cod_copy(path);
	if (!cod_folder_make(dirname(folder), 0700, err))
		return false;

	return cod_file_store(path, text, strlen(text), cod_after(text, "#!") ? 0700 : 0600, err);
}

bool cod_export_spec(const struct cod_export_request *request, struct cod_export_result *ret, struct cod_error *err)
{
	if (cod_is_empty(request->folder))
		return cod_fail_usage(err, "--output takes the name of a folder");

	cod_autopairs struct cod_pairs texts = make_texts(request->spec);
	if (!ask_before_replacing(request, &texts, err))
		return false;

	cod_each (file, texts) {
		cod_autofree char *path = cod_format("%s/%s", request->folder, file->key);
		if (!store(path, file->value, err))
			return false;

		if (cod_equal(file->key, CONFIG_FILE))
			ret->config = cod_take(path);
		else
			cod_strings_add(&ret->files, path);
	}

	if (request->spec->password_hash)
		cod_note("The file has no cluster-password, because cod stores only its hash. An update does not "
		         "change the password.");
	if (cod_section_secrets_exist(request->spec))
		cod_note("The file has " COD_HIDDEN
		         " for each secret. An update keeps those, and a launch needs them written out.");
	return true;
}
