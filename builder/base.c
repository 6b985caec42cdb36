#include "builder/base.h"

#include "builder/features.h"
#include "cluster/folders.h"
#include "cluster/image.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"
#include "common/script.h"
#include "common/userns.h"

#define SUITE "trixie"
#define KEYRING "/usr/share/keyrings/debian-archive-keyring.gpg"
#define BUILD_TIMEOUT_MS (3 * COD_HOUR)
#define SCRATCH_NEEDED (1024 * (int64_t)COD_MIB)
#define FEATURE_SCRIPT "with-"
#define EARLY_SUFFIX ".early"
#define SCRIPT_STARTS "cod: running "

/* A file under images/ that goes into a base. */
struct own_file {
	const char *name;
	const char *path; /* where it is put before the first package; NULL for a script that is run after the last */
	mode_t mode;
	bool disks_only;
};

static const struct own_file own_files[] = {
	{ "dpkg.conf", "/etc/dpkg/dpkg.cfg.d/cod", 0644, false },
	{ "initrd.conf", "/etc/initramfs-tools/conf.d/cod", 0644, true },
	{ "initrd-drivers.sh", "/etc/initramfs-tools/hooks/cod", 0755, true },
	{ .name = "prepare.sh" },
	{ .name = "finish.sh" },
};

static bool is_for(const struct own_file *file, const struct cod_image_kind *kind)
{
	return !file->disks_only || kind->format != COD_FORMAT_TAR;
}

bool cod_base_check_tools(struct cod_error *err)
{
	return cod_process_need("mmdebstrap", "mmdebstrap", err) &&
	       (cod_file_exists(KEYRING) ||
	        cod_fail(err, COD_ERROR_NOT_FOUND,
	                 "Debian's archive keys are not installed; get them with: sudo apt install "
	                 "debian-archive-keyring"));
}

static bool list_packages(const json_t *recipe, const struct cod_image_kind *kind, char **ret_list,
                          struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings packages = { 0 };
	if (!cod_source_packages(kind, &packages, err) ||
	    !cod_features_amend(recipe, "packages.list", &packages, err) ||
	    (kind->format != COD_FORMAT_TAR && !cod_features_amend(recipe, "disk.list", &packages, err)))
		return false;
	cod_json_to_strings(json_object_get(recipe, "packages"), &packages);
	*ret_list = cod_strings_join(cod_strings_argv(&packages), ",");
	return true;
}

bool cod_base_key(const json_t *recipe, const struct cod_image_kind *kind, char ret_key[COD_SHA256_HEX],
                  struct cod_error *err)
{
	cod_autofree char *inputs = NULL, *asked = cod_must(json_dumps(recipe, JSON_SORT_KEYS));
	if (!list_packages(recipe, kind, &inputs, err))
		return false;
	cod_append(&inputs, "\n" SUITE "\n%s\n", asked);
	for (size_t i = 0; i < COD_COUNT(own_files); i++) {
		if (!is_for(&own_files[i], kind))
			continue;
		cod_autofree char *path = cod_source_path(own_files[i].name);
		if (!cod_sha256_file(path, ret_key, err))
			return false;
		cod_append(&inputs, "%s\n", ret_key);
	}
	cod_json_each (feature, json_object_get(recipe, "features")) {
		cod_autofree char *path = cod_feature_file(feature, "setup.sh");
		if (path && !cod_sha256_file(path, ret_key, err))
			return false;
		cod_append(&inputs, "%s\n", path ? ret_key : "");
		for (const char *const *name = COD_ARGV("early.sh", "components.list"); *name; name++) {
			cod_autofree char *other = cod_feature_file(feature, *name);
			if (other && !cod_sha256_file(other, ret_key, err))
				return false;
			if (other)
				cod_append(&inputs, "%s %s\n", *name, ret_key);
		}
	}
	cod_sha256(inputs, strlen(inputs), ret_key);
	return true;
}

char *cod_base_path(const char *key)
{
	cod_autofree char *name = cod_format("bases/%s.tar", key);
	return cod_cache_path(name);
}

/* Hooks are shell lines, so they mention only names that were made up here. */
static void add_script_hooks(struct cod_strings *argv, const char *file)
{
	cod_strings_addf(argv, "--customize-hook=upload %s /tmp/cod-script", file);
	cod_strings_addf(argv,
	                 "--customize-hook=echo " SCRIPT_STARTS "%s >&2 && chmod 755 \"$1/tmp/cod-script\" && "
	                 "chroot \"$1\" env -u TMPDIR -u APT_CONFIG /tmp/cod-script && rm \"$1/tmp/cod-script\"",
	                 file);
}

static bool write_own_files(const struct cod_image_kind *kind, const char *scratch, struct cod_strings *argv,
                            struct cod_error *err)
{
	for (const struct own_file *file = own_files; file < own_files + COD_COUNT(own_files); file++) {
		cod_autofree char *from = cod_source_path(file->name), *to = cod_format("%s/%s", scratch, file->name);
		if (!cod_file_copy(from, to, 0644, err))
			return false;
		if (!file->path || !is_for(file, kind))
			continue;
		cod_strings_addf(argv, "--setup-hook=install -D -m %o /dev/null \"$1%s\"", file->mode, file->path);
		cod_strings_addf(argv, "--setup-hook=upload %s %s", file->name, file->path);
	}
	return true;
}

static bool write_feature_scripts(const json_t *feature, const char *scratch, struct cod_strings *argv,
                                  struct cod_error *err)
{
	cod_autofree char *early = cod_feature_file(feature, "early.sh"),
			  *setup = cod_feature_file(feature, "setup.sh");
	cod_autofree char *file = cod_format(FEATURE_SCRIPT "%s", json_string_value(feature));
	cod_autofree char *to = cod_format("%s/%s", scratch, file), *early_to = cod_format("%s" EARLY_SUFFIX, to);
	if ((early && !cod_file_copy(early, early_to, 0644, err)) || (setup && !cod_file_copy(setup, to, 0644, err)))
		return false;
	/* Uploaded like the rest, since the hook's user may be unable to enter the scratch folder. */
	if (early) {
		cod_strings_addf(argv, "--setup-hook=upload %s" EARLY_SUFFIX " /cod-script", file);
		cod_strings_add(argv, "--setup-hook=sh \"$1/cod-script\" \"$1\" && rm \"$1/cod-script\"");
	}
	if (setup)
		add_script_hooks(argv, file);
	return true;
}

static bool write_user_script(const json_t *script, const char *path, struct cod_error *err)
{
	cod_cleanup(cod_bytes_free) struct cod_bytes content = { 0 };
	if (!cod_unbase64(cod_json_text(script, "base64"), &content, err))
		return false;
	bool is_binary = strlen(content.data) != content.size;
	if (is_binary)
		return cod_file_store(path, content.data, content.size, 0600, err);

	cod_autofree char *text = cod_script_with_interpreter_first(content.data, "/bin/bash");
	return cod_file_store(path, text, strlen(text), 0600, err);
}

static bool write_scripts(const json_t *recipe, const char *scratch, struct cod_strings *argv, struct cod_error *err)
{
	add_script_hooks(argv, "prepare.sh");
	cod_json_each (feature, json_object_get(recipe, "features"))
		if (!write_feature_scripts(feature, scratch, argv, err))
			return false;
	cod_json_each (script, json_object_get(recipe, "scripts")) {
		cod_autofree char *file = cod_format("%zu", script_index), *path = cod_format("%s/%s", scratch, file);
		if (!write_user_script(script, path, err))
			return false;
		add_script_hooks(argv, file);
	}
	add_script_hooks(argv, "finish.sh");
	return true;
}

/* Follows mmdebstrap, so that a failure can be told by its cause rather than by the clean-up that comes after it. */
struct observer {
	const json_t *recipe;
	char name[320];
	const char *script; /* that name, with what it is, while a user's or a feature's script runs */
	char *output;       /* of the current step */
	bool failed;
};

static void observer_free(struct observer *observer)
{
	free(observer->output);
}

static void observe(const char *line, void *context)
{
	struct observer *self = context;
	const char *file = cod_after(line, SCRIPT_STARTS), *step = cod_after(line, "I: ");
	int64_t index;
	/* Its two processes race to report a failure, and either may be first. */
	self->failed |= cod_after(line, "E: setup failed: ") || cod_after(line, "I: main() received signal") ||
	                cod_after(line, "I: removing tempdir");
	if (self->failed)
		return;
	if (file) {
		const json_t *script = cod_parse_integer(file, 0, INT32_MAX, &index)
		                               ? json_array_get(json_object_get(self->recipe, "scripts"), (size_t)index)
		                               : NULL;
		const char *feature = cod_after(file, FEATURE_SCRIPT);
		snprintf(self->name, sizeof(self->name), "the %s %s", feature ? "feature" : "script",
		         feature ?: cod_json_text(script, "name"));
		self->script = feature || script ? self->name : NULL;
		free(cod_take(self->output));
		cod_progress("Building the root filesystem: running %s", self->script ?: "cod's own steps");
	} else if (step && !self->script) {
		free(cod_take(self->output));
		if (!cod_after(step, "running ") || cod_after(step, "running apt"))
			cod_progress("Building the root filesystem: %.*s", (int)strcspn(step, ".:/"), step);
	} else if (!step) {
		cod_autofree char *before = cod_take(self->output);
		self->output = cod_format("%s%.300s\n", before ? cod_last_lines(before, 19) : "", line);
	}
}

static bool explain(struct observer *observer, struct cod_error *err)
{
	if (err->kind != COD_ERROR_FAILED || !observer->failed)
		return false;
	const char *output = observer->output ? cod_trim(observer->output) : "";
	if (strstr(output, strerror(ENOSPC)))
		return cod_fail(err, COD_ERROR_NO_SPACE, "the disk filled up while the image was being built");
	if (observer->script)
		return cod_fail(err, COD_ERROR_FAILED, "%s failed%s%s", observer->script, *output ? ":\n" : " with no output",
		                output);
	return cod_fail(err, COD_ERROR_FAILED, "mmdebstrap failed%s:\n%s",
	                strstr(output, "Failed to fetch") || strstr(output, "Err:")
	                        ? "; check the network, or name an archive with --mirror"
	                        : "",
	                output);
}

static bool add_components(const json_t *recipe, struct cod_strings *argv, struct cod_error *err)
{
	cod_cleanup(cod_strings_free) struct cod_strings components = { 0 };
	cod_strings_add(&components, "main");
	if (!cod_features_amend(recipe, "components.list", &components, err))
		return false;
	cod_autofree char *list = cod_strings_join(cod_strings_argv(&components), ",");
	cod_strings_add(argv, "--components", list);
	return true;
}

static bool bootstrap(const json_t *recipe, const struct cod_image_kind *kind, const char *scratch,
                      const char *temporary, int output, struct cod_error *err)
{
	cod_autofree char *packages = NULL;
	cod_cleanup(cod_strings_free) struct cod_strings argv = { 0 }, environment = { 0 };
	cod_strings_add(&argv, "mmdebstrap", "--mode=unshare", "--variant=apt", "--format=tar");
	if (!list_packages(recipe, kind, &packages, err) || !write_own_files(kind, scratch, &argv, err) ||
	    !write_scripts(recipe, scratch, &argv, err))
		return false;
	if (!add_components(recipe, &argv, err))
		return false;
	cod_strings_add(&argv, "--include", packages, SUITE, "-", json_string_value(json_object_get(recipe, "mirror")));
	cod_strings_addf(&environment, "TMPDIR=%s", temporary);
	if (json_object_get(recipe, "epoch"))
		cod_strings_addf(&environment, "SOURCE_DATE_EPOCH=%lld", (long long)cod_json_integer(recipe, "epoch"));

	cod_cleanup(observer_free) struct observer observer = { .recipe = recipe };
	struct cod_command command = {
		.argv = cod_strings_argv(&argv),
		.environment = cod_strings_argv(&environment),
		.folder = scratch,
		.output = output,
		.detached = true,
		.on_line = observe,
		.context = &observer,
		.timeout_ms = BUILD_TIMEOUT_MS,
	};
	return cod_process_run(&command, NULL, err) || explain(&observer, err);
}

static bool check_space(const char *folder, const char *variable, struct cod_error *err)
{
	return cod_path_free_space(folder) >= SCRATCH_NEEDED ||
	       cod_fail(err, COD_ERROR_TOO_LARGE,
	                "building an image needs 1 GiB of free disk space in %s; free some, or set %s to "
	                "another disk",
	                folder, variable);
}

bool cod_base_build(const json_t *recipe, const struct cod_image_kind *kind, const char *key, const char *scratch,
                    struct cod_error *err)
{
	cod_autofree char *bases = cod_cache_path("bases"), *path = cod_base_path(key);
	cod_autofree char *draft = cod_format("%s/base.tar", scratch);
	/* mmdebstrap works as a subordinate user, who cannot enter the cache. */
	const char *temporary_parent = getenv("TMPDIR") ?: "/tmp";
	cod_autofree char *temporary = cod_format("%s/cod-image.XXXXXX", temporary_parent);
	if (!cod_base_check_tools(err) || !check_space(bases, "COD_CACHE", err) ||
	    !check_space(temporary_parent, "TMPDIR", err) || !cod_folder_make(bases, 0700, err))
		return false;
	if (!mkdtemp(temporary) || chmod(temporary, 01733) < 0)
		return cod_fail_errno(err, "cannot make a folder in %s: %m", temporary_parent);

	cod_autoclose int output = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	bool built =
		(output >= 0 || cod_fail_errno(err, "cannot write %s: %m", draft)) &&
		bootstrap(recipe, kind, scratch, temporary, output, err) &&
		((fsync(output) == 0 && rename(draft, path) == 0) || cod_fail_errno(err, "cannot write %s: %m", path));
	cod_userns_remove(temporary, &(struct cod_error){ 0 });
	return built;
}

bool cod_bases_prune(const json_t *manifests, struct cod_error *err)
{
	cod_autofree char *bases = cod_cache_path("bases");
	cod_cleanup(cod_strings_free) struct cod_strings names = { 0 };
	cod_folder_list(bases, &names);
	for (size_t i = 0; i < names.count; i++) {
		cod_autofree char *path = cod_format("%s/%s", bases, names.items[i]);
		names.items[i][strcspn(names.items[i], ".")] = '\0';
		if (!cod_image_any_file(manifests, "base", names.items[i]) && !cod_tree_remove(path, err))
			return false;
	}
	return true;
}
